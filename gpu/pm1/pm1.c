/* The P-1 job: its phases, and the GCDs that run beside the GPU. */
#include "gpu/pm1/pm1.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"
#include "gpu/number/gcd.h"
#include "gpu/pm1/exponent.h"
#include "gpu/pm1/kept.h"
#include "gpu/pm1/progress.h"
#include "gpu/pm1/ride.h"
#include "gpu/pm1/stage1.h"

#define WORTH_A_GCD_SECONDS 10.0 /* what a GCD along the way must be able to save */
#define MIN_GCD_PERIOD 30.0

enum { TEST_REGISTERS = 16 }; /* what a test of primality holds meanwhile */

static int pm1_accepts(const struct workline *line, struct error *err)
{
    if (line->exponent == 2)
        return error_set(err, ERROR_INPUT, "M2 is 3, which P-1 uses as its base");
    if (line->b1 > PM1_MAX_B1)
        return error_set(err, ERROR_INPUT, "B1 = %" PRIu64 " is above the limit of %llu", line->b1,
                         PM1_MAX_B1);
    if (line->b2 > PM1_MAX_B2 || line->b2_start > PM1_MAX_B2)
        return error_set(err, ERROR_INPUT, "stage 2 cannot go above %llu", PM1_MAX_B2);
    return course_accepts(line, err);
}

static enum phase phase_after_stage1(const struct pm1 *job)
{
    return pm1_has_stage2(job) ? STAGE2 : LAST_GCD;
}

static void choose_bounds(struct pm1 *job, bool may_ride)
{
    const struct workline *line = pm1_line(job);
    struct bounds bounds;
    double gain = bounds_choose(&bounds, line, &job->costs, may_ride);
    if (gain <= 0 && job->is_before_test && !line->b1 && !line->b2) {
        log_info("M%" PRIu64 ": P-1 would cost more time than it saves", line->exponent);
        job->bounds = (struct bounds){0};
        job->phase = FINISHED;
        return;
    }
    kept_take(job, &bounds);
    pm1_set_bounds(job, &bounds);
    stage1_plan_leg(job, bounds.kept_b1);
    if (bounds.kept_b1 == bounds.b1)
        job->phase = phase_after_stage1(job);
    else
        job->phase = bounds.rides ? RIDING : STAGE1;
    log_info("M%" PRIu64 ": P-1 with B1 = %" PRIu64 " and B2 = %" PRIu64
             "%s; the chance of a factor is %.2f%%",
             line->exponent, bounds.b1, bounds.b2, bounds.rides ? ", riding on the test" : "",
             100 * job->chance);
}

/* It reads the verified state. A GCD that is still running has nothing more to tell. */
static void start_gcd(struct pm1 *job)
{
    const struct stage2 *stage2 = &job->stage2;
    if (job->gcd)
        task_abandon(job->gcd, gcd_free);
    struct gcd *gcd = gcd_new(pm1_line(job), job->bounds.b1, job->bounds.b2,
                              job->chain.verified.value, stage2->product);
    gcd->is_last = job->phase == LAST_GCD;
    job->gcd = task_start(gcd_run, gcd);
    job->gcd_began = clock_seconds();
    job->covered = pm1_stage2_covered(job);
}

/* Sets up what the phase needs, and lets go of the device if that is nothing. */
static int begin_phase(struct pm1 *job, struct error *err)
{
    if (job->phase == STAGE1)
        return stage1_start(job, err);

    chain_rest(&job->chain);
    stage2_release(&job->stage2);
    if (job->phase == RIDING) {
        job->ride = ride_new();
        return stage1_start(job, err);
    }
    if (job->phase == STAGE2)
        stage2_start(&job->stage2, job->chain.verified.value, &job->costs);
    else if (job->phase == LAST_GCD)
        start_gcd(job);
    return 0;
}

static int enter_phase(struct pm1 *job, enum phase phase, struct error *err)
{
    job->phase = phase;
    if (begin_phase(job, err) < 0)
        return -1;
    return pm1_save_durably(job, err);
}

static void pm1_close(void *data)
{
    struct pm1 *job = data;
    if (job->gcd)
        task_abandon(job->gcd, gcd_free);
    if (job->leg.making)
        stage1_exponent_abandon(job->leg.making);
    ride_free(job->ride);
    stage2_clear(&job->stage2);
    chain_clear(&job->chain);
    course_close(&job->course);
    ride_free(job->leg.ride);
    mpz_clear(job->exponent);
    free(job);
}

static int start(struct pm1 *job, bool may_ride, struct error *err)
{
    struct course *course = &job->course;
    struct costs *costs = &job->costs;
    int loaded = course_open(course, pm1_restore, job, err);
    if (loaded < 0)
        return -1;
    job->fft_length = course->guard.length;
    if (costs_measure(costs, &course->guard, &course->setup, err) < 0)
        return -1;
    if (job->is_before_test) {
        uint64_t held = TEST_REGISTERS * costs->register_size;
        costs->memory = costs->memory > held ? costs->memory - held : 0;
    }
    if (!loaded) {
        choose_bounds(job, may_ride);
        if (pm1_save(job, err) < 0)
            return -1;
    }
    return begin_phase(job, err);
}

/* It does no I/O, and needs no device. */
static struct pm1 *new_job(const struct work_setup *setup)
{
    const struct workline *line = &setup->line;
    struct pm1 *job = memory_new(1, sizeof *job);
    course_init(&job->course, setup, line->b1 ? 2 * line->b1 : line->exponent / 30);
    job->course.kind = kind_of(WORK_PM1)->name;
    job->course.checkpoint.name = "pm1";
    job->gcd_began = -INFINITY;
    mpz_init(job->exponent);
    chain_init(&job->chain, &job->course.guard, course_period(&job->course));
    mpz_set_ui(job->chain.verified.value, 1);
    stage2_init(&job->stage2, &job->course.guard);
    return job;
}

static void *open_job(const struct work_setup *setup, bool is_before_test, bool may_ride,
                      struct error *err)
{
    struct pm1 *job = new_job(setup);
    job->is_before_test = is_before_test;
    if (start(job, may_ride, err) < 0) {
        pm1_close(job);
        return NULL;
    }
    course_begin(&job->course);
    return job;
}

static void *pm1_open(const struct work_setup *setup, struct error *err)
{
    return open_job(setup, false, false, err);
}

void *pm1_open_before_test(const struct work_setup *setup, bool may_ride, struct error *err)
{
    return open_job(setup, true, may_ride, err);
}

/* From here on, the chain's mark holds the result of stage 1. */
static int end_stage1(struct pm1 *job, struct error *err)
{
    kept_leave(job);
    return enter_phase(job, phase_after_stage1(job), err);
}

static int advance_ride(struct pm1 *job, struct error *err)
{
    if (ride_state(job->ride) == RIDE_ARRIVED) {
        ride_result(job->ride, job->chain.verified.value);
        return end_stage1(job, err);
    }
    if (ride_state(job->ride) == RIDE_MISSED) {
        choose_bounds(job, false);
        return enter_phase(job, job->phase, err);
    }
    return 0;
}

static void project_stage1(struct pm1 *job)
{
    const struct chain *chain = &job->chain;
    double legs = (double)job->bounds.b1 / (double)(job->leg.to - job->leg.from);
    job->stage1_seconds =
        legs * (double)pm1_stage1_bits(job) * chain_seconds_each(chain) + chain->check_seconds;
}

static int advance_stage1(struct pm1 *job, struct error *err)
{
    int rc = stage1_advance(job, err);
    if (rc < 0)
        return -1;
    project_stage1(job);
    if (rc > 0)
        return end_stage1(job, err);
    if (!course_save_is_due(&job->course))
        return 0;
    if (chain_check(&job->chain, err) < 0)
        return -1;
    return pm1_save(job, err);
}

/* The first is due at once, for the factors of stage 1. */
static bool gcd_is_due(const struct pm1 *job)
{
    double takes = gcd_seconds(pm1_line(job)->exponent);
    return !job->gcd && clock_seconds() > job->gcd_began + fmax(MIN_GCD_PERIOD, 3 * takes) &&
           stage2_seconds_left(&job->stage2) > takes + WORTH_A_GCD_SECONDS;
}

static int advance_stage2(struct pm1 *job, struct error *err)
{
    struct course *course = &job->course;
    struct stage2 *stage2 = &job->stage2;
    int rc = stage2_advance(stage2, course_step_seconds(course), err);
    if (rc < 0)
        return -1;
    bool wants_gcd = gcd_is_due(job), wants_save = course_save_is_due(course);
    if ((wants_gcd || wants_save) && stage2_check(stage2, err) < 0)
        return -1;
    job->stage2_seconds = stage2_seconds_in_all(stage2);

    if (rc > 0) {
        kept_leave(job); /* before the GCD, during which the next job begins */
        return enter_phase(job, LAST_GCD, err);
    }
    if (wants_gcd)
        start_gcd(job);
    if (!wants_save)
        return 0;
    return pm1_save(job, err);
}

static int collect_gcd(struct pm1 *job, struct error *err)
{
    struct gcd *gcd = task_join(job->gcd);
    job->gcd = NULL;
    memcpy(job->factors, gcd->factors, sizeof job->factors);
    gcd_free(gcd);
    if (!*job->factors && job->phase != LAST_GCD)
        return 0;

    if (job->phase == STAGE2)
        kept_leave(job);
    mpz_set_ui(job->chain.verified.value, 1);
    mpz_set_ui(job->stage2.product, 1);
    return enter_phase(job, FINISHED, err);
}

static enum work_state pm1_advance(void *data, struct error *err)
{
    struct pm1 *job = data;
    int rc = 0;
    if (job->gcd && task_is_done(job->gcd))
        rc = collect_gcd(job, err);
    else if (job->leg.making)
        rc = stage1_await_exponent(job, err);
    else if (job->phase == RIDING)
        rc = advance_ride(job, err);
    else if (job->phase == STAGE1)
        rc = advance_stage1(job, err);
    else if (job->phase == STAGE2)
        rc = advance_stage2(job, err);

    if (rc < 0)
        return WORK_FAILED;
    if (job->phase == STAGE1 || job->phase == STAGE2 || job->leg.making)
        return WORK_RUNNING;
    if (job->phase == RIDING || job->gcd)
        return WORK_WAITING;
    return WORK_DONE;
}

static int sample_stage1(struct pm1 *job, const struct work_sample *sample, struct error *err)
{
    int rc = course_sample_chain(&job->course, sample, &job->chain, pm1_stage1_bits(job), err);
    project_stage1(job);
    if (rc <= 0)
        return rc;
    return enter_phase(job, pm1_has_stage2(job) ? STAGE2 : FINISHED, err);
}

static int sample_stage2(struct pm1 *job, const struct work_sample *sample, struct error *err)
{
    struct stage2 *stage2 = &job->stage2;
    int rc = stage2_advance(stage2, course_step_seconds(&job->course), err);
    if (rc < 0)
        return -1;
    bool is_over = rc > 0 || (sample->seconds > 0 && stage2->scan_seconds > sample->seconds);
    if (is_over && stage2_check(stage2, err) < 0)
        return -1;
    job->stage2_seconds = stage2_seconds_in_all(stage2);
    if (!is_over)
        return 0;
    return enter_phase(job, FINISHED, err);
}

/* Each stage gets half of the time, and there is no GCD. */
static enum work_state pm1_sample(void *data, const struct work_sample *sample, struct error *err)
{
    struct pm1 *job = data;
    const struct work_sample half = {.seconds = sample->seconds / 2};
    int rc = 0;
    if (job->phase == STAGE1)
        rc = sample_stage1(job, &half, err);
    else
        rc = sample_stage2(job, &half, err);
    if (rc < 0)
        return WORK_FAILED;
    return job->phase == FINISHED ? WORK_DONE : WORK_RUNNING;
}

static int pm1_checkpoint(void *data, struct error *err)
{
    struct pm1 *job = data;
    if (job->phase == STAGE1 && !job->leg.making && chain_check(&job->chain, err) < 0)
        return -1;
    if (job->phase == STAGE2 && stage2_check(&job->stage2, err) < 0)
        return -1;
    return pm1_save_durably(job, err);
}

static size_t pm1_results(const void *data, struct result results[WORK_MAX_RESULTS])
{
    const struct pm1 *job = data;
    if (job->phase != FINISHED || job->bounds.b1 == 0)
        return 0;
    results[0] = (struct result){
        .type = WORK_PM1,
        .fft_length = job->fft_length,
        .errors = job->course.guard.errors,
        .b1 = job->bounds.b1,
    };
    if (job->covered > MAX(job->bounds.b1, pm1_stage2_gap(job))) {
        results[0].b2 = job->covered;
        results[0].b2_start = pm1_stage2_gap(job);
        results[0].stage2 = job->stage2.facts;
    }
    memcpy(results[0].factors, job->factors, sizeof job->factors);
    return 1;
}

static size_t pm1_saved_results(int dir, const struct workline *line,
                                struct result results[WORK_MAX_RESULTS])
{
    struct error ignored;
    struct pm1 *job = new_job(&(struct work_setup){.line = *line, .dir = dir});
    struct snapshot *snapshot = snapshot_read(dir, job->course.checkpoint.name, &ignored);
    size_t count = 0;
    if (snapshot && pm1_restore(job, snapshot, &ignored) == 0)
        count = pm1_results(job, results);
    snapshot_free(snapshot);
    pm1_close(job);
    return count;
}

struct chain_rider *pm1_rider(const void *job)
{
    struct ride *ride = ((const struct pm1 *)job)->ride;
    return ride ? ride_rider(ride) : NULL;
}

bool pm1_is_riding(const void *job)
{
    const struct ride *ride = ((const struct pm1 *)job)->ride;
    return ride && ride_state(ride) == RIDE_GOING;
}

double pm1_work(const void *job)
{
    return pm1_squarings(job);
}

double pm1_squaring_seconds(const void *job)
{
    return ((const struct pm1 *)job)->costs.square;
}

/* Stage 2 and the buckets of a ride take the card's memory. */
static bool pm1_wants_card_alone(const void *data)
{
    const struct pm1 *job = data;
    return job->phase == STAGE2 || job->phase == RIDING || (job->phase == STAGE1 && job->leg.from);
}

/* On a card of 16 GB. A value of a polynomial of degree n costs 8 squarings and covers 5 n numbers,
 * and its set-up costs 16 n. A prime by pairs costs about 1. */
static double nominal_stage2_squarings(uint64_t exponent, double span)
{
    const double degree = fmin(1.5e10 / (double)exponent, sqrt(span / 10)) + 1;
    return fmin(8 * span / (5 * degree) + 16 * degree, span / log(span + 2));
}

/* A small residue's squarings come one at a time: on GMP, or on a card that they leave idle. */
static double nominal_stage1_seconds(uint64_t exponent, double squarings)
{
    const double by_gmp = 0.3e-9 * (double)exponent, by_idle_card = 5e-6;
    return fmax(work_squaring_seconds(exponent, squarings), fmin(by_gmp, by_idle_card) * squarings);
}

static double pm1_seconds(const struct workline *line)
{
    if (!line->b1)
        return work_squaring_seconds(line->exponent, 0.015 * (double)line->exponent);
    const double stage1 = 1.44 * (double)line->b1;
    double stage2 = stage1; /* as a chosen B2 makes it, roughly */
    if (line->b2) {
        const uint64_t start = MIN(MAX(line->b1, line->b2_start), line->b2);
        stage2 = nominal_stage2_squarings(line->exponent, (double)(line->b2 - start));
    }
    return nominal_stage1_seconds(line->exponent, stage1) +
           work_squaring_seconds(line->exponent, stage2);
}

const struct work_kind pm1_kind = {
    .disk_residues = COURSE_DISK_RESIDUES,
    .most_assignments = COURSE_MOST_ASSIGNMENTS,
    .is_timed_whole = true,
    .can_share_card = true,
    .opens_alone = true,
    .nominal_seconds = pm1_seconds,
    .paced_as = WORK_PM1,
    .saved_results = pm1_saved_results,
    .accepts = pm1_accepts,
    .open = pm1_open,
    .advance = pm1_advance,
    .wants_card_alone = pm1_wants_card_alone,
    .sample = pm1_sample,
    .checkpoint = pm1_checkpoint,
    .progress = pm1_progress,
    .results = pm1_results,
    .close = pm1_close,
};
