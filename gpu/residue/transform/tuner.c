#include "gpu/residue/transform/tuner.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"
#include "gpu/device/tuning.h"
#include "gpu/residue/transform/probe.h"

static const double TUNING_SECONDS = 60;

/* Before tuning starts, the job gets these steps to itself, in which to find its speed. */
enum { UNDISTURBED_STEPS = 8 };

/* A candidate must win by this much, so that noise does not choose. */
static const double WINNING_RATIO = 0.995;

struct tuner {
    struct device *device;
    struct demand demand;
    struct ring_options options;
    char topic[96];

    bool tuning;
    uint64_t steps;
    double deadline;
    struct shape first, best;
    double first_seconds, best_seconds;

    /* The candidates: each field's plans in turn, and then variants of the best so far. */
    struct plans plans[FIELDS];
    unsigned next_plan, next_variant;
    struct shape candidate;
    struct task *building;
    bool built;
    struct error build_error;
};

static bool may_use(const struct tuner *tuner, const struct field *field)
{
    return field_is_allowed(field, &tuner->device->info, tuner->options.transform);
}

struct tuner *tuner_new(struct device *device, uint64_t exponent,
                        const struct ring_options *options)
{
    struct tuner *tuner = memory_new(1, sizeof *tuner);
    tuner->device = device;
    tuner->demand =
        (struct demand){exponent, options->min_length, options->terms, options->min_length_field};
    tuner->options = *options;

    /* Exponents with the same shortest lengths have the same candidates. */
    strcpy(tuner->topic, "squaring");
    for (size_t i = 0; i < FIELDS; i++) {
        if (!may_use(tuner, fields[i]))
            continue;
        const size_t used = strlen(tuner->topic);
        snprintf(tuner->topic + used, sizeof tuner->topic - used, " %s %" PRIu64, fields[i]->name,
                 ladder_first(fields[i], tuner->demand));
        plan_shapes(&tuner->plans[i], &device->info, fields[i], tuner->demand, options->plain);
    }
    return tuner;
}

void tuner_free(struct tuner *tuner)
{
    if (tuner && tuner->building)
        task_join(tuner->building);
    free(tuner);
}

static bool parse_usable(const struct tuner *tuner, const char *name, struct shape *shape)
{
    return name && !tuner->options.plain && shape_parse(name, shape) &&
           may_use(tuner, shape->field) &&
           ladder_serves(shape->field, shape_length(shape), tuner->demand);
}

static bool recall(struct tuner *tuner, struct shape *shape)
{
    json_t *finding = tuning_recall(tuner->device, kernel_sources, tuner->topic);
    const bool found = parse_usable(tuner, json_string_value(finding), shape);
    json_decref(finding);
    return found;
}

/* The search for a first shape that works. */
struct start {
    struct sweeps *sweeps;
    struct error *err;
    unsigned tries;
};

/* Like the next two, it returns whether the search is over: with sweeps, or for want of memory. */
static bool try_shape(struct tuner *tuner, const struct shape *shape, struct start *start)
{
    if (start->tries++)
        log_warning("%s; trying another", start->err->text);
    tuner->first = tuner->best = *shape;
    start->sweeps = probe_open(tuner->device, shape, tuner->demand.exponent, start->err);
    return start->sweeps || start->err->kind == ERROR_MEMORY;
}

/* Overlapping needs a second driver, which may be missing or refuse the card today and not
 * tomorrow. So a shape is tried with it and then without, whichever way it was tuned. A device that
 * has failed does without, in case that was the cause. */
static bool try_both_ways(struct tuner *tuner, struct shape shape, struct start *start)
{
    shape.overlap = 1;
    if (!tuner->device->has_failed && plan_overlaps(&tuner->device->info, &shape) &&
        try_shape(tuner, &shape, start))
        return true;
    shape.overlap = 0;
    return try_shape(tuner, &shape, start);
}

/* The field's best guess, and then two portable shapes. */
static bool try_field(struct tuner *tuner, size_t field, struct start *start)
{
    const struct plans *plans = &tuner->plans[field];
    if (plans->count == 0)
        return false;
    if (try_both_ways(tuner, plans->shapes[0], start))
        return true;
    struct plans plain;
    plan_shapes(&plain, &tuner->device->info, fields[field], tuner->demand, true);
    for (size_t i = 0; i < 2 && i < plain.count; i++)
        if (!shape_equal(&plain.shapes[i], &plans->shapes[0]) &&
            try_shape(tuner, &plain.shapes[i], start))
            return true;
    return false;
}

struct sweeps *tuner_start(struct tuner *tuner, struct error *err)
{
    if (tuner->options.transform == TRANSFORM_FP64 && !tuner->device->info.has_fp64)
        error_set(err, ERROR_INPUT, "%s has no FP64 arithmetic", tuner->device->info.name);
    else
        error_set(err, ERROR_INPUT, "no transform on %s serves exponent %" PRIu64,
                  tuner->device->info.name, tuner->demand.exponent);

    struct start start = {.err = err};
    struct shape shape;
    if ((parse_usable(tuner, tuner->options.shape, &shape) && try_shape(tuner, &shape, &start)) ||
        (recall(tuner, &shape) && try_both_ways(tuner, shape, &start)))
        return start.sweeps;

    tuner->tuning = tuner->options.tune && !tuner->options.plain;
    const bool fp64_first = family_has_fast_fp64(tuner->device->info.family);
    for (size_t n = 0; n < FIELDS; n++)
        if (try_field(tuner, fp64_first ? n : FIELDS - 1 - n, &start))
            break;
    return start.sweeps;
}

static bool next_candidate(struct tuner *tuner)
{
    while (tuner->next_plan < FIELDS * MAX_PLANS) {
        const struct plans *plans = &tuner->plans[tuner->next_plan % FIELDS];
        const size_t rank = tuner->next_plan++ / FIELDS;
        /* A field that has lost with its best guess gets no more tries. */
        if (rank >= plans->count || (rank > 0 && plans->shapes[rank].field != tuner->best.field))
            continue;
        tuner->candidate = plans->shapes[rank];
        /* Only then is its launcher known to work, and open for the thread that builds. */
        tuner->candidate.overlap &= tuner->first.overlap;
        if (!shape_equal(&tuner->candidate, &tuner->first))
            return true;
    }
    int found = 0;
    while (found == 0) {
        tuner->candidate = tuner->best;
        found = plan_variant(&tuner->candidate, &tuner->device->info, tuner->next_variant++);
    }
    return found > 0;
}

static void build_candidate(void *data)
{
    struct tuner *tuner = data;
    tuner->built = kernels_prepare(tuner->device, &tuner->candidate, &tuner->build_error) == 0;
}

static int try_candidate(struct tuner *tuner, struct error *err)
{
    const struct shape *candidate = &tuner->candidate;
    *err = tuner->build_error;
    const double seconds =
        tuner->built ? probe_time(tuner->device, candidate, tuner->demand.exponent, err) : -1;
    if (seconds < 0)
        return -1;
    log_debug("tuning: %s takes %.1f us", shape_name(candidate).text, seconds * 1e6);
    if (seconds > WINNING_RATIO * tuner->best_seconds)
        return 0;

    struct sweeps *checked = probe_open(tuner->device, candidate, tuner->demand.exponent, err);
    sweeps_close(checked);
    if (checked)
        tuner->best = *candidate, tuner->best_seconds = seconds;
    return checked ? 0 : -1;
}

/* Returns false once there is nothing left to try. */
static bool advance(struct tuner *tuner)
{
    struct error err;
    if (tuner->building) {
        task_join(tuner->building);
        tuner->building = NULL;
        if (try_candidate(tuner, &err) < 0) {
            log_info("tuning passes over a candidate: %s", err.text);
            /* Memory that is short now says nothing of the shape, so nothing is remembered. */
            tuner->tuning = err.kind != ERROR_MEMORY;
        }
    } else {
        tuner->deadline = clock_seconds() + TUNING_SECONDS;
        tuner->first_seconds =
            probe_time(tuner->device, &tuner->first, tuner->demand.exponent, &err);
        tuner->best_seconds = tuner->first_seconds;
        tuner->tuning = tuner->first_seconds > 0;
    }
    if (!tuner->tuning || clock_seconds() > tuner->deadline || !next_candidate(tuner))
        return false;
    tuner->building = task_start(build_candidate, tuner);
    return true;
}

bool tuner_is_busy(const struct tuner *tuner)
{
    return tuner->building;
}

const struct shape *tuner_step(struct tuner *tuner, bool wait)
{
    if (!wait && tuner->steps++ < UNDISTURBED_STEPS)
        return NULL;
    do {
        if (!tuner->tuning || (!wait && tuner->building && !task_is_done(tuner->building)))
            return NULL;
    } while (advance(tuner));
    if (!tuner->tuning)
        return NULL;

    tuner->tuning = false;
    json_t *finding = json_string(shape_name(&tuner->best).text);
    tuning_remember(tuner->device, kernel_sources, tuner->topic, finding);
    log_info("tuned M%" PRIu64 ": %s squares in %.1f us; the first guess took %.1f",
             tuner->demand.exponent, json_string_value(finding), tuner->best_seconds * 1e6,
             tuner->first_seconds * 1e6);
    json_decref(finding);
    return shape_equal(&tuner->best, &tuner->first) ? NULL : &tuner->best;
}
