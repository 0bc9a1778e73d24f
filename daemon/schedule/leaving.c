#include "daemon/schedule/leaving.h"

#include <stdlib.h>

#include "base/log.h"

/* Looking takes time in proportion to the queue. */
static const double look_interval = 0.5;

struct holdings leaving_count(const struct scheduler *scheduler)
{
    const struct queue *queue = scheduler->cards->queue;
    const struct source *source = scheduler->source;
    struct holdings holdings = {.unsent = queue_count_unsent(queue)};
    const struct job *job;
    TAILQ_FOREACH (job, &queue->waiting, link) {
        if (job_is_assigned(job) && job_is_waiting(job))
            holdings.working++;
        else if (job_is_assigned(job))
            holdings.unsent++;
    }
    holdings.is_settled = !holdings.working && !holdings.unsent && !queue->adding_count &&
                          scheduler->cards->count && source->is_settled(source);
    holdings.is_return_refused = source->has_refused_return && source->has_refused_return(source);
    holdings.is_clear = holdings.is_settled && !holdings.is_return_refused;
    return holdings;
}

struct id_list leaving_list(const struct queue *queue, bool begun_too)
{
    struct id_list ids = {0};
    const struct job *job;
    TAILQ_FOREACH (job, &queue->waiting, link)
        if (job_is_waiting(job) && job_is_assigned(job) && (begun_too || !job_has_begun(job)))
            id_list_add(&ids, job->id);
    return ids;
}

/* As a fetch that was under way, or an import, may still bring some. */
static void give_back_unbegun(struct queue *queue)
{
    struct id_list ids = leaving_list(queue, false);
    for (size_t i = 0; i < ids.count; i++) {
        struct job *job = queue_find(queue, ids.ids[i]);
        log_notice("leaving: %s goes back", workline_describe(&job->line).chars);
        queue_give_back(queue, job, NULL, NULL);
    }
    free(ids.ids);
}

void leaving_update(struct scheduler *scheduler)
{
    const struct cards *cards = scheduler->cards;
    double now = loop_now(cards->loop);
    if (!scheduler->leaving) {
        scheduler->has_left = false;
        scheduler->next_leaving_look = 0;
    }
    if (!scheduler->leaving || cards->loop->stopping || now < scheduler->next_leaving_look)
        return;
    scheduler->next_leaving_look = now + look_interval;
    give_back_unbegun(cards->queue);

    bool has_left = leaving_count(scheduler).is_clear;
    if (has_left && !scheduler->has_left)
        log_notice("leaving: nothing is held any more%s",
                   cards->queue->refused_count ? ", but the server has refused some results" : "");
    scheduler->has_left = has_left;
}
