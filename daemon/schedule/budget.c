#include "daemon/schedule/budget.h"

#include <math.h>

#include "base/clock.h"

/* What is kept at the end: this share of the time, within so many seconds; and the part of that in
 * which owld stops. At its longest, that is the minute that a stop may take. */
static const double closing_share = 0.25, closing_seconds_max = 300, stopping_share = 0.2;

/* A job is fetched only if it would still end in time if it and the work ahead of it took this
 * many times their estimates. */
static const double caution = 1.1;

static const double least_seconds_for_tuning = 300;

static double closing_seconds(const struct budget *budget)
{
    if (!budget->cards)
        return 0;
    return fmin(closing_share * budget->cards->config->time_budget, closing_seconds_max);
}

double budget_seconds_left(const struct budget *budget)
{
    if (!budget->cards || budget->cards->config->time_budget == 0)
        return INFINITY;
    return budget->started_at + budget->cards->config->time_budget - clock_seconds();
}

double budget_seconds_to_work(const struct budget *budget)
{
    return budget_seconds_left(budget) - closing_seconds(budget);
}

double budget_seconds_to_stop(const struct budget *budget)
{
    return budget_seconds_left(budget) - stopping_share * closing_seconds(budget);
}

uint64_t budget_jobs_done(const struct budget *budget)
{
    uint64_t count = budget->jobs_before;
    for (size_t i = 0; i < budget->cards->count; i++)
        count += budget->cards->gpus[i].jobs_done;
    return count;
}

double budget_jobs_left(const struct budget *budget)
{
    if (!budget->cards || budget->cards->config->job_budget == 0)
        return INFINITY;
    return fmax(budget->cards->config->job_budget - (double)budget_jobs_done(budget), 0);
}

double budget_jobs_to_start(const struct budget *budget)
{
    double left = budget_jobs_left(budget);
    for (size_t i = 0; isfinite(left) && i < budget->cards->count; i++)
        left -= (double)budget->cards->gpus[i].job_count;
    return left;
}

bool budget_lets_start(const struct budget *budget, const struct job *job)
{
    return !budget->is_spent && (job_is_urgent(job) || budget_jobs_to_start(budget) > 0);
}

bool budget_lets_tune(const struct budget *budget)
{
    return budget_seconds_to_work(budget) > least_seconds_for_tuning;
}

static size_t limit_by_jobs(const struct budget *budget, size_t wanted)
{
    double left = budget_jobs_left(budget);
    if (isinf(left))
        return wanted;
    const struct job *job;
    TAILQ_FOREACH (job, &budget->cards->queue->waiting, link)
        if (job_is_waiting(job) && !job_is_urgent(job) && !job->objection)
            left--;
    return (size_t)fmin(fmax(left, 0), (double)wanted);
}

static size_t limit_by_time(const struct budget *budget, const struct gpu *gpu, double busy_seconds,
                            size_t wanted)
{
    const double room = budget_seconds_to_work(budget) - caution * busy_seconds;
    if (isinf(room) || !wanted)
        return wanted;
    if (!gpu->last_fetched.exponent || !speeds_know(&gpu->speeds, &gpu->last_fetched))
        return room > 0 && busy_seconds == 0;

    const double each = caution * gpu_estimate(gpu, &gpu->last_fetched);
    const double then = time_of_day(time(NULL) + (time_t)busy_seconds);
    size_t count = 0;
    while (count < wanted &&
           hours_stretch(&gpu->config->hours, then, (double)(count + 1) * each) <= room)
        count++;
    return count;
}

size_t budget_limit_fetch(const struct budget *budget, const struct gpu *gpu, double busy_seconds,
                          size_t wanted)
{
    return limit_by_time(budget, gpu, busy_seconds, limit_by_jobs(budget, wanted));
}
