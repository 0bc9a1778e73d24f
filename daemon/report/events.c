#include "daemon/report/events.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/report/hooks.h"
#include "daemon/report/notices.h"
#include "protocol/control.h"

json_t *event_notice(const struct daemon *daemon, const struct job *job)
{
    bool refused = job->place == PLACE_REFUSED;
    if (!refused && (job->place != PLACE_FINISHED || !job_found_prime(job) || daemon->one_off))
        return NULL;
    char *text =
        refused ? memory_printf("The server refused the result of %s: %.1000s\nIt is kept in "
                                "%s/refused/%" PRIu64 ", and `owlctl results --unsent` prints it.",
                                workline_describe(&job->line).chars, job->refusal,
                                daemon->state->path, job->id)
                : memory_printf("M%" PRIu64 " is %sprime! All the files of job %" PRIu64
                                " are kept.\nIf it is new, tell nobody but GIMPS until they have "
                                "verified it.",
                                job->line.exponent, job->line.type == WORK_PRP ? "a probable " : "",
                                job->id);
    json_t *notice = json_pack("{so so sI}", "key",
                               json_sprintf("%s-%" PRIu64, refused ? "refused" : "prime", job->id),
                               "text", control_text(text), "time", (json_int_t)time(NULL));
    free(text);
    return notice;
}

/* An assignment id is a credential, and a hook may well post its input somewhere. */
static json_t *about(const struct job *job, const json_t *result)
{
    json_t *shown = json_deep_copy(result);
    json_object_del(shown, "aid");
    return json_pack("{sI sI ss so*}", "job", (json_int_t)job->id, "exponent",
                     (json_int_t)job->line.exponent, "work", workline_describe(&job->line).chars,
                     "result", shown);
}

static const char *text_of(const json_t *result, const char *key)
{
    const char *text = json_string_value(json_object_get(result, key));
    return text ? text : "";
}

static void announce(struct daemon *daemon, const struct job *job, const json_t *result)
{
    const struct text name = workline_describe(&job->line);
    const char *status = text_of(result, "status"), *type = text_of(result, "worktype");
    const json_t *factors = json_object_get(result, "factors");
    for (size_t i = 0; i < json_array_size(factors); i++)
        log_notice("%s: %s found the factor %s", name.chars, type,
                   json_string_value(json_array_get(factors, i)));
    daemon->factors_found += json_array_size(factors);

    if (factors)
        hooks_run(daemon, "factor", about(job, result));
    else if (strcmp(status, "NF") == 0)
        log_info("%s: %s found no factor", name.chars, type);
    else if (strcmp(status, "C") == 0)
        log_info("%s: composite, res64 %s", name.chars, text_of(result, "res64"));
    else if (strcmp(status, "P") == 0)
        log_notice("%s: %s%sprime", name.chars,
                   *workline_known_factors(&job->line) ? "the cofactor is " : "",
                   job->line.type == WORK_PRP ? "a probable " : "");
    else
        log_info("%s: done", name.chars);
}

void event_finished(struct daemon *daemon, const struct job *job)
{
    size_t count = json_array_size(job->results);
    daemon->jobs_finished[job->line.type] += count > 0;
    for (size_t i = 0; i < count; i++)
        announce(daemon, job, json_array_get(job->results, i));
    json_t *notice = event_notice(daemon, job);
    if (notice) {
        notice_keep(daemon, notice);
        hooks_run(daemon, "prime", about(job, json_array_get(job->results, count - 1)));
    }
}

void event_refused(struct daemon *daemon, const struct job *job)
{
    json_t *data = about(job, json_array_get(job->results, job->accepted));
    json_object_set_new(data, "reason", control_text(job->refusal));
    notice_keep(daemon, event_notice(daemon, job));
    hooks_run(daemon, "result_refused", data);
}

void event_gpu_failed(struct daemon *daemon, const struct gpu *gpu)
{
    const struct device_info *info = &gpu->device.info;
    hooks_run(daemon, "gpu_failed",
              json_pack("{si so ss ss so}", "gpu", gpu->device.number, "name",
                        control_text(info->name), "pci", info->pci, "uuid", info->uuid, "reason",
                        control_text(gpu->failure.text)));
}

void event_low_disk(struct daemon *daemon)
{
    const struct disk *disk = &daemon->disk;
    if (!disk->failing)
        log_warning("%s is short of space: %s free, %s reserved", daemon->state->path,
                    text_size((double)disk->free).chars, text_size((double)disk->reserved).chars);
    hooks_run(daemon, "low_disk",
              json_pack("{so sI sI so?}", "path", control_text(daemon->state->path), "free",
                        (json_int_t)disk->free, "reserved", (json_int_t)disk->reserved, "reason",
                        disk->failing ? control_text(disk->failure.text) : NULL));
}
