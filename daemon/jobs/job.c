#include "daemon/jobs/job.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/config/config.h"
#include "protocol/control.h"
#include "protocol/proof.h"

/* Two generations of a checkpoint and one being written, of up to four residues each. */
enum { CHECKPOINT_RESIDUES = 12, SMALL_FILES_SIZE = 64 << 10 };

struct job *job_new(const struct workline *line)
{
    struct job *job = memory_new(1, sizeof *job);
    job->line = *line;
    job->gpu = ANY_GPU;
    job->proof_power = PROOF_POWER_AUTO;
    return job;
}

void job_free(struct job *job)
{
    if (!job)
        return;
    json_decref(job->results);
    json_decref(job->notes);
    free(job->refusal);
    free(job->progress);
    free(job->trouble);
    free(job);
}

json_t *job_to_json(const struct job *job)
{
    char line[WORKLINE_MAX];
    workline_format(&job->line, line);
    return json_pack("{ss si sb si sI sI sb sI so* so* so*}", "line", line, "gpu", job->gpu, "held",
                     job->held, "proof_power", job->proof_power, "imported",
                     (json_int_t)job->imported, "accepted", (json_int_t)job->accepted, "has_proof",
                     job->has_proof, "finished", (json_int_t)job->finished, "results",
                     json_deep_copy(job->results), "notes", json_deep_copy(job->notes), "refusal",
                     job->refusal ? control_text(job->refusal) : NULL);
}

struct job *job_from_json(json_t *fields, struct error *err)
{
    const char *text = NULL, *refusal = NULL;
    int gpu = 0, held = 0, power = 0, has_proof = 0;
    json_int_t imported = 0, accepted = 0, finished = 0;
    json_t *results = NULL, *notes = NULL;
    if (json_unpack(fields, "{ss si sb si s?I sI sb sI s?o s?o s?s}", "line", &text, "gpu", &gpu,
                    "held", &held, "proof_power", &power, "imported", &imported, "accepted",
                    &accepted, "has_proof", &has_proof, "finished", &finished, "results", &results,
                    "notes", &notes, "refusal", &refusal) < 0 ||
        gpu < ANY_GPU || gpu >= DEVICES_MAX || power < PROOF_POWER_AUTO ||
        power > PROOF_POWER_MAX || imported < 0 || (results && !json_array_size(results)) ||
        (size_t)accepted > json_array_size(results)) {
        error_set(err, ERROR_DAMAGED, "a field is missing or out of range");
        return NULL;
    }
    struct workline line;
    if (workline_parse(text, &line, err) <= 0) {
        error_set(err, ERROR_DAMAGED, "its work line is not valid");
        return NULL;
    }
    struct job *job = job_new(&line);
    job->gpu = gpu;
    job->held = held;
    job->proof_power = power;
    job->imported = (uint64_t)imported;
    job->accepted = (size_t)accepted;
    job->has_proof = has_proof;
    job->finished = (time_t)finished;
    job->results = json_incref(results);
    job->notes = json_incref(notes);
    job->refusal = refusal ? memory_printf("%s", refusal) : NULL;
    return job;
}

bool job_found_prime(const struct job *job)
{
    const json_t *last = json_array_get(job->results, json_array_size(job->results) - 1);
    const char *status = json_string_value(json_object_get(last, "status"));
    return status && strcmp(status, "P") == 0 && !*workline_known_factors(&job->line);
}

uint64_t job_space(const struct workline *line, int proof_power)
{
    uint64_t residue = line->type == WORK_TF ? 0 : proof_residue_size(line->exponent);
    return SMALL_FILES_SIZE + CHECKPOINT_RESIDUES * residue +
           (proof_power > 0 ? proof_disk_space(line->exponent, (unsigned)proof_power) : 0);
}

bool job_note_trouble(struct job *job, const char *text)
{
    bool is_new = !job->trouble || strcmp(job->trouble, text) != 0;
    free(job->trouble);
    job->trouble = memory_printf("%s", text);
    return is_new;
}

void job_park(struct job *job, const char *reason, double until)
{
    job_note_trouble(job, reason);
    job->failed_twice = UINT64_MAX;
    job->forgiven_at = until;
    log_error("%s is parked: %s\n  `owlctl resume` tries it again.",
              workline_describe(&job->line).chars, reason);
}
