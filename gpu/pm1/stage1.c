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

static void board_ride(struct pm1 *job)
{
    struct leg *leg = &job->leg;
    leg->ride = ride_new(job->exponent, &job->costs);
    struct chain_rider *rider = job->chain.rider = ride_rider(leg->ride);
    if (leg->saved)
        rider->load(rider, leg->saved);
    snapshot_free(leg->saved);
    leg->saved = NULL;
}

static int start_chain(struct pm1 *job, struct error *err)
{
    struct guard *guard = &job->course.guard;
    struct chain *chain = &job->chain;
    chain->exponent = NULL;
    if (job->leg.from)
        board_ride(job);
    else
        chain->exponent = job->exponent;
    if (guard_open(guard, err) < 0)
        return -1;
    return chain_start(chain, chain->verified.iteration, chain->verified.value, err);
}

/* Only a first leg can be long, so no ride's saved state waits for a task. */
int stage1_start(struct pm1 *job, struct error *err)
{
    struct leg *leg = &job->leg;
    const uint64_t p = pm1_line(job)->exponent;
    if (leg->from == 0 && leg->to > LATER_LEG_MAX) {
        leg->making = stage1_exponent_start(p, leg->from, leg->to);
        return 0;
    }
    stage1_exponent(job->exponent, p, leg->from, leg->to);
    return start_chain(job, err);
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
    course_begin(&job->course);
    return start_chain(job, err);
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
