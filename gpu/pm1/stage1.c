#include "gpu/pm1/stage1.h"

#include "base/clock.h"
#include "gpu/pm1/exponent.h"
#include "gpu/pm1/ride.h"

#define POLL_SECONDS 0.02

void stage1_plan_leg(struct pm1 *job, uint64_t from)
{
    job->leg.from = from;
    job->leg.to = stage1_leg_end(from, job->bounds.b1);
    job->chain.verified.iteration = 0;
}

static int board_own_chain(struct pm1 *job, struct error *err)
{
    struct leg *leg = &job->leg;
    if (!leg->ride)
        leg->ride = ride_new();
    job->chain.rider = ride_rider(leg->ride);
    return ride_set_exponent(leg->ride, job->exponent, &job->costs, err);
}

static int start_chain(struct pm1 *job, struct error *err)
{
    struct chain *chain = &job->chain;
    chain->exponent = job->leg.from ? NULL : job->exponent;
    if (job->leg.from && board_own_chain(job, err) < 0)
        return -1;
    if (guard_open(&job->course.guard, err) < 0)
        return -1;
    return chain_start(chain, chain->verified.iteration, chain->verified.value, err);
}

static int use_exponent(struct pm1 *job, struct error *err)
{
    if (job->phase == RIDING)
        return ride_set_exponent(job->ride, job->exponent, &job->costs, err);
    return start_chain(job, err);
}

int stage1_start(struct pm1 *job, struct error *err)
{
    struct leg *leg = &job->leg;
    const uint64_t p = pm1_line(job)->exponent;
    const bool is_benchmark = job->course.setup.dir < 0; /* whose steps only square */
    if (stage1_leg_is_long(leg->from, leg->to) && !is_benchmark) {
        leg->making = stage1_exponent_start(p, leg->to);
        return 0;
    }
    stage1_exponent(job->exponent, p, leg->from, leg->to);
    return use_exponent(job, err);
}

int stage1_await_exponent(struct pm1 *job, struct error *err)
{
    struct leg *leg = &job->leg;
    if (!task_is_done(leg->making)) {
        clock_sleep(POLL_SECONDS);
        return 0;
    }
    stage1_exponent_join(job->exponent, leg->making);
    leg->making = NULL;
    return use_exponent(job, err);
}

int stage1_advance(struct pm1 *job, struct error *err)
{
    struct chain *chain = &job->chain;
    struct leg *leg = &job->leg;
    int rc = chain_advance(chain, pm1_stage1_bits(job), course_step_seconds(&job->course), err);
    if (rc < 0 || pm1_check_leg(job, err) < 0)
        return -1;
    if (rc == 0)
        return 0;

    if (leg->ride) {
        ride_result(leg->ride, chain->verified.value);
        ride_free(leg->ride);
        leg->ride = NULL;
        chain->rider = NULL;
    }
    if (leg->to == job->bounds.b1)
        return 1;
    stage1_plan_leg(job, leg->to);
    return stage1_start(job, err);
}
