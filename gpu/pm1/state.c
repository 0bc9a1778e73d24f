#include "gpu/pm1/state.h"

#include <math.h>
#include <stdio.h>

#include "base/field.h"
#include "gpu/pm1/exponent.h"
#include "gpu/pm1/ride.h"
#include "protocol/divisor.h"

const struct workline *pm1_line(const struct pm1 *job)
{
    return &job->course.setup.line;
}

bool pm1_has_stage2(const struct pm1 *job)
{
    return job->stage2.range.start < job->stage2.range.end;
}

uint64_t pm1_stage1_bits(const struct pm1 *job)
{
    if (job->leg.making)
        return (uint64_t)(M_LOG2E * (double)(job->leg.to - job->leg.from));
    return mpz_sizeinbase(job->exponent, 2);
}

uint64_t pm1_stage2_covered(const struct pm1 *job)
{
    const struct stage2 *stage2 = &job->stage2;
    if (!pm1_has_stage2(job))
        return job->bounds.kept_b2;
    uint64_t bound = range_bound(&stage2->range, stage2->done);
    return bound > stage2->range.start ? bound : job->bounds.kept_b2;
}

uint64_t pm1_stage2_gap(const struct pm1 *job)
{
    uint64_t start = job->stage2.range.start;
    return start > job->bounds.b1 && !job->bounds.kept_b2 ? start : 0;
}

int pm1_check_leg(const struct pm1 *job, struct error *err)
{
    if (job->leg.ride && ride_state(job->leg.ride) == RIDE_MISSED)
        return error_set(err, ERROR_MEMORY, "the device has too little memory to extend stage 1");
    return 0;
}

double pm1_squarings(const struct pm1 *job)
{
    return (double)(job->bounds.stage1_work + job->bounds.stage2_work);
}

void pm1_set_bounds(struct pm1 *job, const struct bounds *bounds)
{
    job->bounds = *bounds;
    job->chance = bounds_chance(bounds, pm1_line(job));
    job->stage2.range = bounds_range(bounds, pm1_line(job));
    job->stage2.done = range_origin(&job->stage2.range);
}

static void save_stage2(const struct stage2 *stage2, struct snapshot *snapshot)
{
    const struct stage2_facts *facts = &stage2->facts;
    json_object_update_new(snapshot->fields, json_pack("{si sI sI sI sI}", "multiplier",
                                                       (int)stage2->range.multiplier, "stride",
                                                       (json_int_t)facts->stride, "half_degree",
                                                       (json_int_t)facts->half_degree, "window",
                                                       (json_int_t)facts->window, "stage2_length",
                                                       (json_int_t)facts->fft_length));
    mpz_set(snapshot->numbers[1], stage2->product);
}

int pm1_save(struct pm1 *job, struct error *err)
{
    const struct bounds *bounds = &job->bounds;
    if (pm1_check_leg(job, err) < 0)
        return -1;
    struct snapshot *snapshot = course_snapshot(&job->course, &job->chain.verified);
    json_object_update_new(snapshot->fields,
                           json_pack("{si sI sI sI sI sI sI ss}", "phase", job->phase, "b1",
                                     (json_int_t)bounds->b1, "b2", (json_int_t)bounds->b2,
                                     "stage1_work", (json_int_t)bounds->stage1_work, "stage2_work",
                                     (json_int_t)bounds->stage2_work, "done",
                                     (json_int_t)job->stage2.done, "covered",
                                     (json_int_t)job->covered, "factors", job->factors));
    json_object_update_new(snapshot->fields,
                           json_pack("{sI sI sI sI sI sI}", "kept_b1", (json_int_t)bounds->kept_b1,
                                     "kept_b2", (json_int_t)bounds->kept_b2, "tried_b1",
                                     (json_int_t)bounds->tried_b1, "tried_b2",
                                     (json_int_t)bounds->tried_b2, "leg_from",
                                     (json_int_t)job->leg.from, "leg_to", (json_int_t)job->leg.to));
    save_stage2(&job->stage2, snapshot);
    if (job->chain.rider)
        job->chain.rider->save(job->chain.rider, snapshot);
    return course_save(&job->course, snapshot, err);
}

int pm1_save_durably(struct pm1 *job, struct error *err)
{
    if (pm1_save(job, err) < 0)
        return -1;
    return checkpoint_flush(&job->course.checkpoint, err);
}

static struct ride *load_ride(const struct snapshot *snapshot)
{
    struct ride *ride = ride_new();
    struct chain_rider *rider = ride_rider(ride);
    rider->load(rider, snapshot);
    return ride;
}

int pm1_restore(void *data, const struct snapshot *snapshot, struct error *err)
{
    struct pm1 *job = data;
    const struct workline *line = pm1_line(job);
    const json_t *fields = snapshot->fields;
    const char *factors = json_string_value(json_object_get(fields, "factors"));
    uint64_t phase = field_integer(fields, "phase"), done = field_integer(fields, "done");
    const struct bounds bounds = {
        .b1 = field_integer(fields, "b1"),
        .b2 = field_integer(fields, "b2"),
        .rides = phase == RIDING,
        .stage1_work = field_integer(fields, "stage1_work"),
        .stage2_work = field_integer(fields, "stage2_work"),
        .kept_b1 = field_integer(fields, "kept_b1"),
        .kept_b2 = field_integer(fields, "kept_b2"),
        .tried_b1 = field_integer(fields, "tried_b1"),
        .tried_b2 = field_integer(fields, "tried_b2"),
    };
    struct leg leg = {.from = field_integer(fields, "leg_from"),
                      .to = field_integer(fields, "leg_to")};
    if (!leg.to) /* version 0.1.0 had one leg */
        leg.to = bounds.b1;
    struct prime_range range = bounds_range(&bounds, line);
    const uint64_t multiplier = field_integer(fields, "multiplier");
    if (multiplier && !range_is_multiplier(multiplier))
        return error_set(err, ERROR_DAMAGED, "its stage 2 has an unknown order");
    if (multiplier) /* version 0.1.0 had only the usual one */
        range.multiplier = (unsigned)multiplier;
    if (phase > FINISHED || bounds.b1 > PM1_MAX_B1 || bounds.b2 > PM1_MAX_B2)
        return error_set(err, ERROR_DAMAGED, "its phase or bounds are out of range");
    const bool has_work = bounds.stage1_work || bounds.stage2_work || phase == LAST_GCD;
    if (phase < FINISHED && !(bounds.b1 && has_work))
        return error_set(err, ERROR_DAMAGED, "it is unfinished and has no bounds");
    bool leg_fits = bounds.kept_b1 <= leg.from && leg.from < leg.to && leg.to <= bounds.b1 &&
                    leg.to - leg.from <= FIRST_LEG_MAX;
    if (phase <= STAGE1 && !leg_fits)
        return error_set(err, ERROR_DAMAGED, "its stage 1 lies outside its bounds");
    if (phase == STAGE2 && (done < range_origin(&range) || done >= range.end))
        return error_set(err, ERROR_DAMAGED, "its stage 2 lies outside its bounds");
    bool product_is_possible = course_is_residue(&job->course, snapshot->numbers[1]) ||
                               line->exponent < STAGE2_ZERO_IS_TRUE_BELOW;
    if (!product_is_possible || !factors || !factors_hold(factors, line->exponent))
        return error_set(err, ERROR_DAMAGED, "its product or factors cannot be right");
    if (course_restore(&job->course, snapshot, 2 * bounds.b1 + 64, &job->chain.verified, err) < 0)
        return -1;

    pm1_set_bounds(job, &bounds);
    job->phase = (enum phase)phase;
    job->leg = leg;
    if (phase == STAGE1 && leg.from)
        job->leg.ride = load_ride(snapshot);
    job->stage2.range = range;
    job->stage2.done = done;
    job->stage2.facts = (struct stage2_facts){
        .stride = field_integer(fields, "stride"),
        .half_degree = field_integer(fields, "half_degree"),
        .window = field_integer(fields, "window"),
        .fft_length = field_integer(fields, "stage2_length"),
    };
    mpz_set(job->stage2.product, snapshot->numbers[1]);
    job->covered = field_integer(fields, "covered");
    snprintf(job->factors, sizeof job->factors, "%s", factors);
    return 0;
}
