#include "daemon/report/events.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "protocol/control.h"

/* Takes over the text. */
static json_t *new_notice(const char *topic, uint64_t job, char *text)
{
    json_t *notice = json_pack("{so so sI}", "key", json_sprintf("%s-%" PRIu64, topic, job), "text",
                               control_text(text), "time", (json_int_t)time(NULL));
    free(text);
    return notice;
}

json_t *event_prime_notice(const struct events *events, uint64_t job, const struct workline *line)
{
    if (!events->gives_prime_notices)
        return NULL;
    return new_notice(
        "prime", job,
        memory_printf("M%" PRIu64 " is %s! All the files of job %" PRIu64
                      " are kept.\nIf it is new, tell nobody but GIMPS until they have "
                      "verified it.",
                      line->exponent, kind_of(line->type)->prime_word, job));
}

json_t *event_refused_notice(const struct events *events, uint64_t job, const struct workline *line,
                             const char *reason)
{
    return new_notice(
        "refused", job,
        memory_printf("The server refused the result of %s: %.1000s\nIt is kept in "
                      "%s/refused/%" PRIu64 ", and `owlctl results --unsent` prints it.",
                      workline_describe(line).chars, reason, events->state_path, job));
}

/* An assignment id is a credential, and a hook may well post its input somewhere. */
static json_t *about(uint64_t job, const struct workline *line, const json_t *result)
{
    json_t *shown = json_deep_copy(result);
    json_object_del(shown, "aid");
    return json_pack("{sI sI ss so*}", "job", (json_int_t)job, "exponent",
                     (json_int_t)line->exponent, "work", workline_describe(line).chars, "result",
                     shown);
}

static void tell_hook(struct events *events, enum hook_event type, json_t *data)
{
    hooks_tell(events->hooks, hooks_new_event(events->hooks, type, NULL, data));
}

/* A job may find factors more than once, so they are part of the subject. */
json_t *event_for_hook(struct events *events, enum hook_event type, uint64_t job,
                       const struct workline *line, const json_t *result, const char *reason)
{
    const json_t *factors = json_object_get(result, "factors");
    uLong crc = 0;
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const json_t *factor = json_array_get(factors, i);
        crc = crc32_z(crc, (const Bytef *)json_string_value(factor), json_string_length(factor));
    }
    json_t *data = about(job, line, result);
    if (reason)
        json_object_set_new(data, "reason", control_text(reason));
    return hooks_new_event(events->hooks, type, text_printf("%" PRIu64 "-%lx", job, crc).chars,
                           data);
}

void event_result(struct events *events, uint64_t job, const struct workline *line,
                  const json_t *result)
{
    const struct text name = workline_describe(line);
    const char *status = field_text(result, "status"), *type = field_text(result, "worktype");
    const json_t *factors = json_object_get(result, "factors");
    for (size_t i = 0; i < json_array_size(factors); i++)
        log_notice("%s: %s found the factor %s", name.chars, type,
                   json_string_value(json_array_get(factors, i)));
    events->factors_found += json_array_size(factors);

    if (factors)
        hooks_tell(events->hooks, event_for_hook(events, HOOK_FACTOR, job, line, result, NULL));
    else if (strcmp(status, "NF") == 0)
        log_info("%s: %s found no factor", name.chars, type);
    else if (strcmp(status, "C") == 0)
        log_info("%s: composite, res64 %s", name.chars, field_text(result, "res64"));
    else if (strcmp(status, "P") == 0)
        log_notice("%s: %s%s", name.chars, *workline_known_factors(line) ? "the cofactor is " : "",
                   kind_of(line->type)->prime_word);
    else
        log_info("%s: done", name.chars);
}

void event_prime(struct events *events, uint64_t job, const struct workline *line,
                 const json_t *result)
{
    json_t *notice = event_prime_notice(events, job, line);
    if (notice)
        notice_keep(events->notices, notice);
    hooks_tell(events->hooks, event_for_hook(events, HOOK_PRIME, job, line, result, NULL));
}

void event_finished(struct events *events, uint64_t job, const struct workline *line,
                    const json_t *result)
{
    events->jobs_finished[line->type]++;
    tell_hook(events, HOOK_JOB_FINISHED, about(job, line, result));
}

void event_refused(struct events *events, uint64_t job, const struct workline *line,
                   const json_t *result, const char *reason)
{
    notice_keep(events->notices, event_refused_notice(events, job, line, reason));
    hooks_tell(events->hooks,
               event_for_hook(events, HOOK_RESULT_REFUSED, job, line, result, reason));
}

void event_of_gpu(struct events *events, enum hook_event type, const struct chosen_device *device,
                  const char *reason)
{
    const struct device_info *info = &device->info;
    tell_hook(events, type,
              json_pack("{si so ss ss so}", "gpu", device->number, "name", control_text(info->name),
                        "pci", info->pci, "uuid", info->uuid, "reason", control_text(reason)));
}

void event_outage(struct events *events, double seconds, const char *reason)
{
    tell_hook(events, HOOK_OUTAGE,
              json_pack("{sI so}", "seconds", (json_int_t)seconds, "reason", control_text(reason)));
}

void event_low_disk(struct events *events, uint64_t free, uint64_t reserved, const char *failure)
{
    if (!failure)
        log_warning("%s is short of space: %s free, %s reserved", events->state_path,
                    text_size((double)free).chars, text_size((double)reserved).chars);
    tell_hook(events, HOOK_LOW_DISK,
              json_pack("{so sI sI so}", "path", control_text(events->state_path), "free",
                        (json_int_t)free, "reserved", (json_int_t)reserved, "reason",
                        failure ? control_text(failure) : json_null()));
}
