#include "gpu/ecm/crop.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "gpu/device/stopwatch.h"
#include "gpu/ecm/allowance.h"
#include "gpu/ecm/bounds.h"

/* Each crop opens two rings and sets up its curves, so a short one is made of several batches. */
static const double least_crop_seconds = 60;

static size_t most_curves(const struct ecm *job)
{
    const size_t storable = CROP_MOST_BYTES / howmany(ecm_line(job)->exponent, 8);
    const size_t room = ecm_stage1_room(job->course.guard.ring, job->costs.memory);
    return MAX(1, MIN(MIN(storable, room), CROP_MOST_CURVES));
}

/* After an error. Returns 0 if the job can go on in less memory, from its verified work. */
static int recover(struct ecm *job, struct error *err)
{
    if (err->kind != ERROR_MEMORY || !allowance_retreat(job, err))
        return -1;
    ecm_close_stages(job);
    ecm_stage1_close_ring(&job->course.guard);
    return 0;
}

static int open_stage1_ring(struct ecm *job, uint64_t curves, struct error *err)
{
    struct guard *guard = &job->course.guard;
    if (allowance_check(job, err) < 0)
        return -1;
    curves = MIN(curves, CROP_MOST_CURVES);
    if (ecm_stage1_open_ring(guard, ecm_family(job), curves, allowance_memory(job), err) < 0)
        return -1;
    if (allowance_check(job, err) < 0)
        return -1;
    snprintf(job->arithmetic, sizeof job->arithmetic, "%s", ring_describe(guard->ring));
    if (job->costs.transform > 0)
        return 0;
    return ecm_costs_measure(&job->costs, guard, allowance_memory(job), err);
}

/* Whole batches, but for the job's last. Crops grow by degrees, lest an easy factor wait long. */
static size_t crop_size(const struct ecm *job, size_t batch, uint64_t left)
{
    const double batch_seconds = (double)batch * (job->stage1_seconds + job->stage2_seconds);
    size_t batches = 1;
    if (batch_seconds > 0)
        batches = (size_t)fmin(ceil(least_crop_seconds / batch_seconds), CROP_MOST_CURVES);
    batches = MIN(batches, 1 + 2 * (ecm_curves_run(job) / batch));
    return MIN(left, batch * MIN(batches, most_curves(job) / batch));
}

int crop_sow(struct ecm *job, bool fills_card, struct error *err)
{
    const struct workline *line = ecm_line(job);
    const bool is_first = job->wanted == 0, rounds_up = fills_card && !line->sigma;
    if (job->crop.sigmas.count > 0 || (!is_first && ecm_curves_run(job) == job->wanted))
        return 0;
    allowance_review(job);
    if (leftovers_take(&job->leftovers, &job->crop))
        return 0;
    while (open_stage1_ring(job, rounds_up ? CROP_MOST_CURVES : line->curves, err) < 0)
        if (recover(job, err) < 0)
            return -1;

    const size_t batch = MIN(ring_full_batch(job->course.guard.ring), most_curves(job));
    if (is_first)
        job->wanted = rounds_up ? roundup(line->curves, batch) : line->curves;
    if (line->sigma) {
        job->crop.sigmas = (struct sigmas){CURVE_SUYAMA, line->sigma, 1};
        return 0;
    }
    if (is_first && 2 * job->wanted <= batch)
        log_notice("M%" PRIu64
                   ": the device runs %zu curves at once, and the line has only %" PRIu64,
                   line->exponent, batch, job->wanted);
    const size_t count = crop_size(job, batch, job->wanted - ecm_curves_run(job));
    return family_draw(&job->crop.sigmas, count, err);
}

/* The crop may have been sown for another card, a shorter transform or more memory. */
static int make_stage1_fit(struct ecm *job, struct error *err)
{
    if (open_stage1_ring(job, job->crop.sigmas.count, err) < 0)
        return -1;
    if (job->crop.sigmas.count > most_curves(job)) {
        ecm_close_stages(job);
        leftovers_cut(&job->leftovers, &job->crop, most_curves(job));
    }
    if (!job->stage1)
        job->stage1 = ecm_stage1_new(&job->course.guard, &job->crop, ecm_line(job)->b1,
                                     job->costs.memory, course_period(&job->course));
    return 0;
}

static void note_stage1_speed(struct ecm *job)
{
    if (ecm_stage1_seconds(job->stage1) == 0)
        return;
    job->stage1_seconds = ecm_stage1_seconds(job->stage1);
    job->fft_length = job->course.guard.length;
}

static void choose_b2(struct ecm *job)
{
    const struct workline *line = ecm_line(job);
    job->b2 = ecm_choose_b2(line, &job->costs, job->crop.sigmas.count, job->stage1_seconds);
    if (ecm_b2_is_open(line))
        log_info("M%" PRIu64 ": ECM with B1 = %" PRIu64 " and B2 = %" PRIu64, line->exponent,
                 line->b1, job->b2);
}

void crop_end_stage1(struct ecm *job)
{
    struct ecm_points *crop = &job->crop;
    ecm_stage1_free(job->stage1);
    job->stage1 = NULL;
    if (job->b2 == 0)
        choose_b2(job);

    ecm_make_curves(job);
    for (size_t i = 0; i < crop->sigmas.count; i++) {
        struct curve *curve = &job->curves[i];
        edwards_to_montgomery(curve, crop->values, crop->sigmas.count, i, ecm_line(job)->exponent);
        mpz_set_ui(curve->product, 1);
        curve->covered = ecm_line(job)->b1;
    }
    ecm_points_clear(crop);
}

static int advance_stage1(struct ecm *job, double seconds, struct error *err)
{
    if (make_stage1_fit(job, err) < 0)
        return -1;
    const int rc = ecm_stage1_advance(job->stage1, seconds, err);
    if (rc < 0)
        return -1;
    note_stage1_speed(job);
    if (rc > 0)
        crop_end_stage1(job);
    return rc;
}

static int open_stage2(struct ecm *job, struct error *err)
{
    /* A job that resumes here has measured nothing yet. */
    if (job->costs.transform == 0 && open_stage1_ring(job, job->crop.sigmas.count, err) < 0)
        return -1;
    ecm_stage1_close_ring(&job->course.guard);
    job->stage2 = ecm_stage2_open(&job->course.guard, &job->costs, job->curves,
                                  job->crop.sigmas.count, ecm_line(job)->b1, job->b2, err);
    if (!job->stage2)
        return -1;
    job->stage2_spent = 0;
    job->stage2_began = ecm_stage2_fraction(job->stage2);
    return 0;
}

static int advance_stage2(struct ecm *job, double seconds, struct error *err)
{
    if (crop_is_ripe(job))
        return 1;
    if (!job->stage2 && open_stage2(job, err) < 0)
        return -1;
    if (allowance_check(job, err) < 0)
        return -1;
    const double began = stopwatch_seconds();
    const int rc = ecm_stage2_advance(job->stage2, seconds, err);
    if (rc < 0)
        return -1;
    job->stage2_spent += stopwatch_seconds() - began;
    const double share = ecm_stage2_fraction(job->stage2) - job->stage2_began;
    if (share > 0)
        job->stage2_seconds = job->stage2_spent / share / (double)job->crop.sigmas.count;
    if (rc > 0) {
        ecm_stage2_close(job->stage2);
        job->stage2 = NULL;
    }
    return rc;
}

int crop_advance(struct ecm *job, double seconds, struct error *err)
{
    for (;;) {
        const int rc =
            job->curves ? advance_stage2(job, seconds, err) : advance_stage1(job, seconds, err);
        if (rc >= 0 || recover(job, err) < 0)
            return rc;
    }
}

static int check_stage(struct ecm *job, struct error *err)
{
    if (job->stage1)
        return ecm_stage1_check(job->stage1, err);
    if (!job->stage2)
        return 0;
    const double began = stopwatch_seconds();
    const int rc = ecm_stage2_check(job->stage2, err);
    job->stage2_spent += stopwatch_seconds() - began;
    return rc;
}

int crop_check(struct ecm *job, struct error *err)
{
    job->checked_at = clock_seconds();
    return check_stage(job, err) < 0 ? recover(job, err) : 0;
}

bool crop_is_ripe(const struct ecm *job)
{
    if (!job->curves)
        return false;
    for (size_t i = 0; i < job->crop.sigmas.count; i++)
        if (job->curves[i].covered < job->b2)
            return false;
    return true;
}
