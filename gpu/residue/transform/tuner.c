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
#include "gpu/residue/convoy.h"
#include "gpu/residue/transform/probe.h"
#include "gpu/residue/transform/timing.h"
#include "gpu/residue/transform/variant.h"

static const double TUNING_SECONDS = 60;

/* Before tuning starts, the job gets these steps to itself, in which to find its speed. */
enum { UNDISTURBED_STEPS = 8 };

/* A candidate must win by this much, so that noise does not choose. */
static const double WINNING_RATIO = 0.995;

struct tuner {
    struct device *device;
    struct device_info info; /* the device's, less what is not to be used */
    struct demand demand;
    struct ring_options options;
    char topic[128];

    bool tuning;
    uint64_t steps;
    double deadline;
    struct shape first, best;
    double first_seconds, best_seconds;

    /* The candidates: each field's plans in turn, and then variants of the best so far. */
    struct plans plans[FIELDS];
    size_t planned_fields;
    unsigned next_plan, next_variant;
    struct shape candidate;
    struct task *building;
    bool built;
    struct error build_error;
};

static bool may_use(const struct tuner *tuner, const struct field *field)
{
    return field_is_allowed(field, &tuner->info, tuner->options.transform);
}

static void plan(struct tuner *tuner)
{
    tuner->planned_fields = plan_fields(tuner->plans, &tuner->info, tuner->options.transform,
                                        tuner->demand, tuner->options.plain);
}

struct tuner *tuner_new(struct device *device, uint64_t exponent,
                        const struct ring_options *options)
{
    struct tuner *tuner = memory_new(1, sizeof *tuner);
    tuner->device = device;
    tuner->info = device->info;
    /* A device that has failed does without the second driver, in case that was the cause. */
    if (device->has_failed)
        tuner->info.extended_local_memory = 0;
    tuner->demand = (struct demand){exponent, options->min_length, options->terms,
                                    options->min_length_field, options->batch};
    tuner->options = *options;
    /* Other tests would disturb its timings, so a ring in a convoy keeps the first guess. */
    if (options->in_convoy) {
        tuner->demand.members = CONVOY_MAX_SEATS;
        tuner->options.tune = TUNE_NEVER;
    }
    return tuner;
}

/* Exponents with the same shortest lengths have the same candidates, given the same room. */
static void name_topic(struct tuner *tuner)
{
    FILE *out = fmemopen(tuner->topic, sizeof tuner->topic, "w");
    fprintf(out, "squaring in %" PRIu64, tuner->info.extended_local_memory);
    for (size_t i = 0; i < FIELDS; i++)
        if (may_use(tuner, fields[i]))
            fprintf(out, " %s %" PRIu64, fields[i]->name, ladder_first(fields[i], tuner->demand));
    if (tuner->options.in_convoy)
        fputs(" in a convoy", out);
    else if (tuner->demand.members > 1)
        fprintf(out, " in batches of about 2^%d", ilogb((double)tuner->demand.members));
    fclose(out);
}

/* Gives the shape what is no part of its name. */
static void equip(const struct tuner *tuner, struct shape *shape)
{
    shape->guarded = tuner->options.guarded;
    shape->members = 1;
    const struct demand own = {.members = tuner->options.batch}; /* a convoy has its own sweeps */
    if (shape->outer == 1)
        shape->members = (unsigned)plan_members(&tuner->info, shape_length(shape), own);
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

static void remember(struct tuner *tuner)
{
    json_t *finding = json_string(shape_name(&tuner->best).text);
    tuning_remember(tuner->device, kernel_sources, tuner->topic, finding);
    json_decref(finding);
}

/* The search for a first shape that works. */
struct start {
    struct sweeps *sweeps;
    struct error *err;
    unsigned tries;
};

/* Like the others below, it returns whether the search is over: with sweeps, or for want of
 * memory. */
static bool try_shape(struct tuner *tuner, struct shape shape, struct start *start)
{
    if (start->tries++)
        log_warning("%s; trying another", start->err->text);
    equip(tuner, &shape);
    tuner->first = tuner->best = shape;
    start->sweeps = probe_open(tuner->device, &shape, tuner->demand.exponent, start->err);
    return start->sweeps || start->err->kind == ERROR_MEMORY;
}

/* What fails today may work tomorrow, so each way is tried afresh, whichever way the shape was
 * tuned. */
static bool try_each_overlap(struct tuner *tuner, struct shape shape, struct start *start)
{
    shape.overlap = variant_overlap(&tuner->info, &shape);
    if (shape.overlap == OVERLAP_STAMPS) {
        if (try_shape(tuner, shape, start))
            return true;
        shape.overlap = OVERLAP_EARLY_START;
    }
    if (shape.overlap == OVERLAP_EARLY_START && try_shape(tuner, shape, start))
        return true;
    shape.overlap = OVERLAP_NONE;
    return try_shape(tuner, shape, start);
}

/* The field's best guess, and then two portable shapes. */
static bool try_field(struct tuner *tuner, const struct shape *guess, struct start *start)
{
    if (try_each_overlap(tuner, *guess, start))
        return true;
    struct plans plain;
    plan_shapes(&plain, &tuner->info, guess->field, tuner->demand, true);
    for (size_t i = 0; i < 2 && i < plain.count; i++)
        if (!shape_equal(&plain.shapes[i], guess) && try_shape(tuner, plain.shapes[i], start))
            return true;
    return false;
}

/* The extended launcher needs a second driver, which may be missing or refuse the card. */
static bool can_launch(struct tuner *tuner, const struct shape *shape)
{
    struct error err;
    if (kernels_launcher(tuner->device, shape, &err))
        return true;
    log_warning("%s; going on with OpenCL alone", err.text);
    tuner->info.extended_local_memory = 0;
    return false;
}

static bool try_recalled(struct tuner *tuner, struct start *start)
{
    struct shape shape;
    name_topic(tuner);
    if (!recall(tuner, &shape))
        return false;
    shape.overlap = variant_overlap(&tuner->info, &shape);
    if (!can_launch(tuner, &shape)) {
        name_topic(tuner);
        if (!recall(tuner, &shape))
            return false;
    }
    return try_each_overlap(tuner, shape, start);
}

struct sweeps *tuner_start(struct tuner *tuner, struct error *err)
{
    if (tuner->options.transform == TRANSFORM_FP64 && !tuner->info.has_fp64)
        error_set(err, ERROR_INPUT, "%s has no FP64 arithmetic", tuner->info.name);
    else
        error_set(err, ERROR_INPUT, "no transform on %s serves exponent %" PRIu64, tuner->info.name,
                  tuner->demand.exponent);

    struct start start = {.err = err};
    struct shape shape;
    if (parse_usable(tuner, tuner->options.shape, &shape) && try_shape(tuner, shape, &start))
        return start.sweeps;

    if (try_recalled(tuner, &start))
        return start.sweeps;
    plan(tuner);
    if (tuner->planned_fields > 0 && !can_launch(tuner, &tuner->plans[0].shapes[0])) {
        if (try_recalled(tuner, &start))
            return start.sweeps;
        plan(tuner);
    }

    tuner->tuning = tuner->options.tune && !tuner->options.plain;
    for (size_t i = 0; i < tuner->planned_fields; i++)
        if (try_field(tuner, &tuner->plans[i].shapes[0], &start))
            break;
    /* Such tests are short and many, and planning takes longer than all else in opening a ring. */
    if (start.sweeps && start.tries == 1 && tuner->options.in_convoy)
        remember(tuner);
    return start.sweeps;
}

/* Each field's best guess, then each field's second best, and so on. */
static bool next_planned(struct tuner *tuner)
{
    while (tuner->next_plan < tuner->planned_fields * MAX_PLANS) {
        const struct plans *plans = &tuner->plans[tuner->next_plan % tuner->planned_fields];
        const size_t rank = tuner->next_plan++ / tuner->planned_fields;
        /* A field that has lost with its best guess gets no more tries. */
        if (rank >= plans->count || (rank > 0 && plans->shapes[rank].field != tuner->best.field))
            continue;
        struct shape *candidate = &tuner->candidate;
        *candidate = plans->shapes[rank];
        equip(tuner, candidate);
        /* Overlap that the first shape had to give up is not tried again. */
        if (candidate->overlap &&
            tuner->first.overlap != variant_overlap(&tuner->info, &tuner->first))
            candidate->overlap = tuner->first.overlap;
        if (!shape_equal(candidate, &tuner->first) && can_launch(tuner, candidate))
            return true;
    }
    return false;
}

static bool next_variant(struct tuner *tuner)
{
    int found = 0;
    while (found == 0) {
        tuner->candidate = tuner->best;
        found = variant_next(&tuner->candidate, &tuner->info, tuner->next_variant++);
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
    if (!tuner->built) {
        *err = tuner->build_error;
        return -1;
    }
    const double seconds =
        timing_of_squaring(tuner->device, candidate, tuner->demand.exponent, err);
    if (seconds < 0)
        return -1;
    log_debug("tuning: %s takes %.1f us", shape_name(candidate).text, seconds * 1e6);
    if (seconds > WINNING_RATIO * tuner->best_seconds)
        return 0;

    struct sweeps *checked = probe_open(tuner->device, candidate, tuner->demand.exponent, err);
    if (!checked)
        return -1;
    sweeps_close(checked);
    tuner->best = *candidate;
    tuner->best_seconds = seconds;
    return 0;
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
            timing_of_squaring(tuner->device, &tuner->first, tuner->demand.exponent, &err);
        tuner->best_seconds = tuner->first_seconds;
        tuner->tuning = tuner->first_seconds > 0;
    }
    if (!tuner->tuning || clock_seconds() > tuner->deadline)
        return false;
    if (!next_planned(tuner) && !next_variant(tuner))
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
    remember(tuner);
    log_info("tuned M%" PRIu64 ": %s squares in %.1f us; the first guess took %.1f",
             tuner->demand.exponent, shape_name(&tuner->best).text, tuner->best_seconds * 1e6,
             tuner->first_seconds * 1e6);
    return shape_equal(&tuner->best, &tuner->first) ? NULL : &tuner->best;
}
