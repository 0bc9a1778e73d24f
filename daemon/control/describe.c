#include "daemon/control/describe.h"

#include <inttypes.h>

#include "base/field.h"
#include "daemon/control/figures.h"
#include "daemon/schedule/scheduler.h"
#include "protocol/control.h"

static void put(json_t *entry, const char *key, json_t *value)
{
    json_object_set_new(entry, key, value);
}

static json_t *number_of(const struct gpu *gpu)
{
    return gpu ? json_integer(gpu->device.number) : json_null();
}

json_t *describe_name(const struct job *job)
{
    const json_t *result = job_last_result(job);
    const struct kind *kind = kind_of_result(result);
    struct text work = workline_describe(&job->line);
    if (kind && kind->type != job->line.type) /* only the P-1 before its test */
        work = text_printf("%s M%" PRIu64, kind->name, job->line.exponent);
    json_int_t b1 = field_integer(result, "b1");
    if (!result && kind_of(job->line.type)->has_bounds)
        b1 = (json_int_t)job->line.b1;
    return json_pack("{sI ss so}", "job", (json_int_t)job->id, "work", work.chars, "b1",
                     b1 ? json_integer(b1) : json_null());
}

static json_t *describe_work(const struct job *job)
{
    struct workline shown = job->line;
    bool is_assigned = *shown.assignment_id != '\0';
    *shown.assignment_id = '\0';
    shown.may_reserve |= is_assigned;
    char line[WORKLINE_MAX];
    workline_format(&shown, line);
    json_t *entry = describe_name(job);
    put(entry, "line", json_string(line));
    put(entry, "exponent", json_integer((json_int_t)job->line.exponent));
    put(entry, "assigned", json_boolean(is_assigned));
    put(entry, "local", json_boolean(job->is_local));
    return entry;
}

static const char *state_of_waiting(const struct cards *cards, const struct job *job)
{
    if (job->begun || job->results)
        return "running";
    if (job->held || job->objection)
        return "held";
    return cards_is_parked(cards, job) ? "parked" : "queued";
}

json_t *describe_waiting(const struct cards *cards, const struct job *job)
{
    const char *reason = scheduler_why_waiting(cards, job);
    bool has_power = job_makes_proof(job) && job->tray != TRAY_QUEUED;
    json_t *entry = describe_work(job);
    put(entry, "state", json_string(state_of_waiting(cards, job)));
    put(entry, "reason", text_if_any(job->begun || job->results ? NULL : reason));
    put(entry, "gpu", number_of(job->begun ? job->runner : NULL));
    put(entry, "likely_gpu", number_of(job->likely_gpu));
    put(entry, "pinned_gpu", number_of(cards_find(cards, job->pin)));
    put(entry, "fraction", real_if(job_fraction_is_known(job), job_fraction(job)));
    put(entry, "eta_seconds", real_if(job->seconds_to_finish >= 0, job->seconds_to_finish));
    put(entry, "eta_is_guess", json_boolean(job->is_guess));
    put(entry, "proof_power", has_power ? json_integer(job->proof_power) : json_null());
    return entry;
}

void describe_cost(json_t *entry, const struct cards *cards, const struct job *job)
{
    put(entry, "card", text_if_any(job->cost.card));
    put(entry, "last_gpu", number_of(cards_find(cards, job->cost.card)));
    put(entry, "seconds", real_if(job->cost.seconds > 0, job->cost.seconds));
    put(entry, "joules", real_if(job->cost.joules > 0, job->cost.joules));
    put(entry, "errors", json_integer(job->cost.errors));
}

static bool is_all_spared(const struct job *job)
{
    for (size_t i = 0; i < json_array_size(job->results); i++)
        if (!job_spares_server(job, json_array_get(job->results, i)))
            return false;
    return job->results != NULL;
}

const char *describe_delivery(const struct job *job)
{
    if (job->is_local)
        return "local";
    if (job->tray == TRAY_FINISHED)
        return job_is_offline(job) ? "withheld" : "unsent";
    if (job->tray == TRAY_REPORTED && is_all_spared(job))
        return "trivial";
    return state_tray_name(job->tray);
}

const char *describe_outcome(const struct job *job)
{
    const json_t *result = job_last_result(job);
    if (field_is(result, "status", "F"))
        return "factor";
    if (field_is(result, "status", "NF"))
        return "no factor";
    if (field_is(result, "status", "C"))
        return "composite";
    if (field_is(result, "status", "P"))
        return job_found_prime(job) ? "prime" : "prime cofactor";
    return "done";
}

json_t *describe_finished(const struct cards *cards, const struct job *job)
{
    json_t *entry = describe_work(job);
    put(entry, "origin", job->origin ? json_integer((json_int_t)job->origin) : json_null());
    put(entry, "state", json_string(describe_delivery(job)));
    put(entry, "reason", text_if_any(job->refusal));
    put(entry, "outcome", json_string(describe_outcome(job)));
    put(entry, "finished", json_integer(job->finished));
    put(entry, "credit", real_if(job->credit > 0, job->credit));
    describe_cost(entry, cards, job);
    return entry;
}
