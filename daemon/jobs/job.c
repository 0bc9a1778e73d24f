#include "daemon/jobs/job.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "daemon/config/config.h"
#include "protocol/control.h"
#include "protocol/proof.h"

enum { SMALL_FILES_SIZE = 64 << 10 };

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
    json_decref(job->findings.final);
    json_decref(job->findings.provisional);
    json_decref(job->news);
    json_decref(job->milestones);
    free(job->pin);
    free(job->objection);
    free(job->refusal);
    free(job->cost.card);
    free(job->progress);
    free(job->trouble);
    free(job);
}

static void put_text(json_t *fields, const char *key, const char *text)
{
    if (text)
        json_object_set_new(fields, key, control_text(text));
}

static void put_count(json_t *fields, const char *key, uint64_t count)
{
    if (count)
        json_object_set_new(fields, key, json_integer((json_int_t)count));
}

static void put_real(json_t *fields, const char *key, double number)
{
    if (number > 0)
        json_object_set_new(fields, key, json_real(number));
}

static void put_lines(json_t *fields, const char *key, const json_t *lines)
{
    if (json_array_size(lines))
        json_object_set_new(fields, key, json_deep_copy(lines));
}

/* Lesser news is not worth the second write that it would take to clear it. */
static void put_discoveries(json_t *fields, const char *key, const json_t *lines)
{
    json_t *discoveries = json_array();
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (result_is_discovery(json_array_get(lines, i)))
            json_array_append(discoveries, json_array_get(lines, i));
    put_lines(fields, key, discoveries);
    json_decref(discoveries);
}

static double fraction_saved(const struct job *job)
{
    return job->progress ? work_fraction_saved(job->progress) : job->earlier_fraction;
}

json_t *job_to_json(const struct job *job)
{
    char line[WORKLINE_MAX];
    workline_format(&job->line, line);
    json_t *fields =
        json_pack("{ss si sb si sI sI sb sI so*}", "line", line, "gpu", job->gpu, "held", job->held,
                  "proof_power", job->proof_power, "imported", (json_int_t)job->imported,
                  "accepted", (json_int_t)job->accepted, "has_proof", job->has_proof, "finished",
                  (json_int_t)job->finished, "notes", json_deep_copy(job->notes));
    put_lines(fields, "results", job->results);
    put_lines(fields, "final", job->findings.final);
    put_lines(fields, "provisional", job->findings.provisional);
    put_discoveries(fields, "news", job->news);
    put_count(fields, "forwarded", job->forwarded);
    put_count(fields, "origin", job->origin);
    put_count(fields, "rank", job->rank);
    put_text(fields, "pin", job->pin);
    put_lines(fields, "milestones", job->milestones);
    if (job->is_local)
        json_object_set_new(fields, "local", json_true());
    put_text(fields, "objection", job->objection);
    put_text(fields, "refusal", job->refusal);
    put_text(fields, "card", job->cost.card);
    put_real(fields, "seconds", job->cost.seconds);
    put_real(fields, "joules", job->cost.joules);
    put_count(fields, "errors", job->cost.errors);
    put_real(fields, "credit", job->credit);
    if (job->tray <= TRAY_RUNNING)
        put_real(fields, "fraction", fraction_saved(job));
    return fields;
}

static char *take_text(const json_t *fields, const char *key)
{
    const char *text = json_string_value(json_object_get(fields, key));
    return text ? memory_printf("%s", text) : NULL;
}

static json_t *take_lines(const json_t *fields, const char *key)
{
    json_t *lines = json_object_get(fields, key);
    return json_array_size(lines) ? json_incref(lines) : NULL;
}

static bool is_within(const json_t *fields, const char *key, long long least, long long most)
{
    return field_integer(fields, key) >= least && field_integer(fields, key) <= most;
}

static bool is_sound(json_t *fields)
{
    const json_t *results = json_object_get(fields, "results");
    long long finals = (long long)json_array_size(json_object_get(fields, "final"));
    if (json_unpack_ex(fields, NULL, JSON_VALIDATE_ONLY, "{ss si sb si sI sb sI}", "line", "gpu",
                       "held", "proof_power", "accepted", "has_proof", "finished") < 0)
        return false;
    if (results && !json_array_size(results))
        return false;
    return is_within(fields, "gpu", ANY_GPU, DEVICES_MAX - 1) &&
           is_within(fields, "proof_power", PROOF_POWER_AUTO, PROOF_POWER_MAX) &&
           is_within(fields, "imported", 0, LLONG_MAX) &&
           is_within(fields, "origin", 0, LLONG_MAX) && is_within(fields, "forwarded", 0, finals) &&
           is_within(fields, "accepted", 0, (long long)json_array_size(results));
}

struct job *job_from_json(json_t *fields, struct error *err)
{
    if (!is_sound(fields)) {
        error_set(err, ERROR_DAMAGED, "a field is missing or out of range");
        return NULL;
    }
    struct workline line;
    if (workline_parse(field_text(fields, "line"), &line, err) <= 0) {
        error_set(err, ERROR_DAMAGED, "its work line is not valid");
        return NULL;
    }
    struct job *job = job_new(&line);
    job->gpu = (int)field_integer(fields, "gpu");
    job->held = field_flag(fields, "held");
    job->proof_power = (int)field_integer(fields, "proof_power");
    job->imported = (uint64_t)field_integer(fields, "imported");
    job->accepted = (size_t)field_integer(fields, "accepted");
    job->has_proof = field_flag(fields, "has_proof");
    job->finished = (time_t)field_integer(fields, "finished");
    job->notes = json_incref(json_object_get(fields, "notes"));
    job->results = take_lines(fields, "results");
    job->findings.final = take_lines(fields, "final");
    job->findings.provisional = take_lines(fields, "provisional");
    job->news = take_lines(fields, "news");
    job->forwarded = (size_t)field_integer(fields, "forwarded");
    job->origin = (uint64_t)field_integer(fields, "origin");
    job->rank = (uint64_t)field_integer(fields, "rank");
    job->pin = take_text(fields, "pin");
    job->milestones = take_lines(fields, "milestones");
    job->is_local = field_flag(fields, "local");
    job->objection = take_text(fields, "objection");
    job->refusal = take_text(fields, "refusal");
    job->cost.card = take_text(fields, "card");
    job->cost.seconds = field_real(fields, "seconds");
    job->cost.joules = field_real(fields, "joules");
    job->cost.errors = (unsigned)field_integer(fields, "errors");
    job->credit = field_real(fields, "credit");
    job->earlier_fraction = field_real(fields, "fraction");
    return job;
}

bool job_is_waiting(const struct job *job)
{
    return job->list && (job->tray == TRAY_QUEUED || job->tray == TRAY_RUNNING);
}

bool job_is_urgent(const struct job *job)
{
    return work_kind_of(job->line.type)->is_urgent;
}

bool job_makes_proof(const struct job *job)
{
    return work_kind_of(job->line.type)->makes_proof;
}

bool job_is_assigned(const struct job *job)
{
    return *job->line.assignment_id || job->gpu != ANY_GPU;
}

bool job_has_begun(const struct job *job)
{
    if (job->begun || job->progress || job->has_earlier_work)
        return true;
    return job->imported || field_real(job->notes, "effort") > 0;
}

const json_t *job_last_result(const struct job *job)
{
    return json_array_get(job->results, json_array_size(job->results) - 1);
}

double job_fraction(const struct job *job)
{
    const double fraction = job->progress ? job->progress->fraction : job->earlier_fraction;
    return fmin(fmax(fraction, 0), 1);
}

bool job_fraction_is_known(const struct job *job)
{
    return job->progress || job->earlier_fraction > 0 || !job_has_begun(job);
}

uint64_t job_space(const struct workline *line, int proof_power)
{
    const struct work_kind *kind = work_kind_of(line->type);
    uint64_t space = SMALL_FILES_SIZE;
    space += kind->disk_bytes + kind->disk_residues * proof_residue_size(line->exponent);
    if (proof_power > 0)
        space += proof_disk_space(line->exponent, (unsigned)proof_power);
    return space;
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
