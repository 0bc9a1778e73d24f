#include "gpu/pm1/progress.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/clock.h"
#include "gpu/number/gcd.h"
#include "gpu/number/primes.h"
#include "gpu/pm1/ride.h"
#include "gpu/pm1/state.h"

static void stage1_progress(const struct pm1 *job, struct work_progress *progress)
{
    const struct chain *chain = &job->chain;
    uint64_t bits = pm1_stage1_bits(job);
    const struct leg *leg = &job->leg;
    uint64_t at = chain->iteration;
    if (job->phase == RIDING)
        at = ride_bits_taken(job->ride);
    else if (leg->making)
        at = chain->verified.iteration;
    double in_leg = fmin(1, (double)at / (double)bits) * (double)(leg->to - leg->from);
    double before_leg = (double)(leg->from - job->bounds.kept_b1);
    double part = (before_leg + in_leg) / (double)(job->bounds.b1 - job->bounds.kept_b1);
    double work = (double)job->bounds.stage1_work;
    double each = chain_seconds_each(chain);
    if (each == 0)
        each = job->costs.square;
    progress->fraction = part * work / pm1_squarings(job);
    progress->seconds_left = (1 - part) * work * each +
                             (double)job->bounds.stage2_work * job->costs.square +
                             gcd_seconds(pm1_line(job)->exponent);
    progress->iteration = at;
    progress->iterations = bits;
    progress->res64_iteration = chain->verified.iteration;
    progress->res64 = mpz_get_ui(chain->verified.value);
    progress->us_per_iteration = 1e6 * chain_seconds_each(chain);
}

/* To follow the bounds. A ride is named by its test. */
static const char *activity(const struct pm1 *job)
{
    if (job->phase == STAGE1)
        return job->leg.making ? ", setting up stage 1" : ", in stage 1";
    if (job->phase == STAGE2)
        return stage2_is_set_up(&job->stage2) ? ", in stage 2" : ", setting up stage 2";
    return job->phase == LAST_GCD ? ", in the last GCD" : "";
}

void pm1_progress(const void *data, struct work_progress *progress)
{
    const struct pm1 *job = data;
    const struct stage2 *stage2 = &job->stage2;
    double primes = primes_estimate((double)stage2->range.start, (double)stage2->range.end);
    double gcd = gcd_seconds(pm1_line(job)->exponent);
    *progress = (struct work_progress){
        .fraction = 1,
        .fft_length = job->fft_length,
        .stage1_seconds = job->stage1_seconds,
        .stage2_us_per_prime = 1e6 * job->stage2_seconds / fmax(1, primes),
        .errors = job->course.guard.errors,
        .goes_on_from_kept = job->bounds.kept_b1 > 0,
    };
    if (job->phase <= STAGE1) {
        stage1_progress(job, progress);
    } else if (job->phase == STAGE2) {
        const double weight = (double)job->bounds.stage2_work / pm1_squarings(job);
        const double done = stage2_fraction(stage2);
        progress->fraction = 1 - weight * (1 - done);
        progress->fraction_in_hand = weight * (done - stage2_fraction_saved(stage2));
        progress->seconds_left = stage2_seconds_left(stage2) + gcd;
    } else if (job->gcd) {
        progress->seconds_left = fmax(gcd / 10, job->gcd_began + gcd - clock_seconds());
    }
    const bool is_in_stage2 = job->phase > STAGE1 && pm1_has_stage2(job);
    snprintf(progress->stage, sizeof progress->stage, "%s", is_in_stage2 ? "S2" : "S1");
    snprintf(progress->detail, sizeof progress->detail,
             "B1=%" PRIu64 " B2=%" PRIu64 ", %.2f%% chance of a factor%s", job->bounds.b1,
             job->bounds.b2, 100 * job->chance, activity(job));
}
