#include "daemon/schedule/closing.h"

#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "daemon/schedule/forecast.h"

/* Looking takes time in proportion to the queue. */
static const double look_interval = 0.5;

/* A running job's first estimates are rough, so it is judged after this share of the time budget,
 * or so many seconds. */
static const double trial_share = 0.05, trial_seconds_max = 60;

/* Much work is never discarded unasked: it stays in the state directory. */
static bool may_go_back(const struct cards *cards, const struct job *job)
{
    return job_is_waiting(job) && job_is_assigned(job) &&
           cards_seconds_done(cards, job) <= CARDS_TRIFLING_SECONDS;
}

static void give_back(struct queue *queue, struct id_list *ids)
{
    for (size_t i = 0; i < ids->count; i++) {
        struct job *job = queue_find(queue, ids->ids[i]);
        if (!job || !job_is_waiting(job))
            continue;
        queue_give_back(queue, job, NULL, NULL);
        log_notice("budget: %s cannot be finished, and %s", workline_describe(&job->line).chars,
                   job->results ? "what it has found is reported" : "goes back");
    }
    free(ids->ids);
}

static bool can_be_judged(const struct cards *cards, const struct job *job)
{
    const double trial = fmin(trial_share * cards->config->time_budget, trial_seconds_max);
    if (!job->likely_gpu || job->is_guess || (job->runner && job->seconds_counted < trial))
        return false;
    /* Or the card would fetch another like it. */
    return speeds_know(&job->likely_gpu->speeds, &job->line);
}

static void give_back_late_jobs(const struct scheduler *scheduler)
{
    struct cards *cards = scheduler->cards;
    const double seconds_to_work = budget_seconds_to_work(&scheduler->budget);
    double busy_seconds[DEVICES_MAX], freed_seconds[DEVICES_MAX] = {0};
    forecast_queue(cards, busy_seconds);
    struct id_list ids = {0};
    const struct job *job;
    TAILQ_FOREACH (job, &cards->queue->waiting, link) {
        if (!can_be_judged(cards, job))
            continue;
        double *freed = &freed_seconds[job->likely_gpu - cards->gpus];
        if (job->seconds_to_finish - *freed > seconds_to_work && may_go_back(cards, job)) {
            *freed += gpu_seconds_left(job->likely_gpu, job);
            id_list_add(&ids, job->id);
        }
    }
    give_back(cards->queue, &ids);
}

static void give_back_all(struct cards *cards)
{
    struct id_list ids = {0};
    const struct job *job;
    TAILQ_FOREACH (job, &cards->queue->waiting, link)
        if (may_go_back(cards, job))
            id_list_add(&ids, job->id);
    give_back(cards->queue, &ids);
}

/* Whether the node has nothing to do, and may fetch nothing. */
static bool is_out_of_work(const struct scheduler *scheduler)
{
    const struct cards *cards = scheduler->cards;
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (!scheduler->leaving && budget_limit_fetch(&scheduler->budget, gpu, 0, 1))
            return false;
    return !cards->queue->adding_count && scheduler_is_done(scheduler);
}

/* NULL unless it is spent. */
static const char *why_spent(const struct scheduler *scheduler)
{
    const struct budget *budget = &scheduler->budget;
    if (budget_seconds_to_work(budget) <= 0)
        return "the time for work is over";
    if (budget_jobs_left(budget) == 0 && !cards_have_jobs(scheduler->cards))
        return "the last job is done";
    if (is_out_of_work(scheduler))
        return "no more work would be finished";
    return NULL;
}

static bool has_delivered(const struct scheduler *scheduler)
{
    const struct queue *queue = scheduler->cards->queue;
    return !queue->writes && !queue->adding_count &&
           scheduler->source->is_settled(scheduler->source);
}

void closing_update(struct scheduler *scheduler)
{
    struct cards *cards = scheduler->cards;
    struct budget *budget = &scheduler->budget;
    const bool has_deadline = cards->config->time_budget > 0;
    const double now = loop_now(cards->loop);
    if (!has_deadline && cards->config->job_budget == 0 && !budget->is_spent)
        return;
    if (budget_seconds_to_stop(budget) <= 0) {
        log_warning("budget: the time is up; saving all work, and stopping");
        budget->is_spent = true;
        loop_stop(cards->loop);
    }
    if (cards->loop->stopping || now < scheduler->next_closing_look)
        return;
    scheduler->next_closing_look = now + look_interval;

    /* The source has had a look's time to take up what leaving asks of it. */
    if (budget->is_spent && has_delivered(scheduler)) {
        loop_stop(cards->loop);
        return;
    }
    const char *reason = budget->is_spent ? NULL : why_spent(scheduler);
    if (reason) {
        log_notice("budget: %s; reporting, giving back the rest, and stopping", reason);
        budget->is_spent = true;
        scheduler->leaves_for_budget = !scheduler->leaving;
        scheduler->leaving = true;
        loop_changed(cards->loop);
    }
    if (budget->is_spent)
        give_back_all(cards);
    else if (has_deadline && *cards->config->user) /* a work folder's lines are left in it */
        give_back_late_jobs(scheduler);
}
