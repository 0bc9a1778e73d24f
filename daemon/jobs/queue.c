#include "daemon/jobs/queue.h"

#include <stdlib.h>

#include "base/memory.h"

void queue_save(struct queue *queue, struct job *job, completion *done, void *data)
{
    job->sync.changed = true;
    queue->revision++;
    queue_sync(queue, job, done, data);
}

void queue_set_line(struct queue *queue, struct job *job, const struct workline *line,
                    completion *done, void *data)
{
    job->line = *line;
    queue_save(queue, job, done, data);
}

void queue_move(struct queue *queue, struct job *job, enum tray tray)
{
    job->tray = tray;
    job->sync.changed |= tray == TRAY_FINISHED || job_makes_proof(job);
    if (tray == TRAY_RUNNING) /* and it stays reserved until the files are gone */
        queue_reserve(queue, job);
    queue_sync(queue, job, NULL, NULL);
}

static void take_out(struct queue *queue, struct job *job, enum tray tray)
{
    queue->outbox_count -= job->list == &queue->outbox;
    queue_unlink(queue, job);
    job->tray = tray;
}

void queue_save_findings(struct queue *queue, struct job *job)
{
    queue_tell_news(queue, job, job->news);
    queue_save(queue, job, NULL, NULL);
}

static void conclude(struct queue *queue, struct job *job, completion *done, void *data)
{
    job_conclude(job);
    job->tray = TRAY_FINISHED;
    job->sync.changed = true;
    queue_sync(queue, job, done, data);
    queue_tell_news(queue, job, job->news);
}

void queue_finish(struct queue *queue, struct job *job)
{
    conclude(queue, job, NULL, NULL);
}

void queue_finish_late(struct queue *queue, struct job *job)
{
    if (!job->list)
        queue_link(queue, job);
    queue_finish(queue, job);
}

static bool has_findings_to_report(const struct job *job)
{
    return json_array_size(job->findings.final) > job->forwarded ||
           json_array_size(job->findings.provisional) > 0;
}

void queue_drop(struct queue *queue, struct job *job, completion *done, void *data)
{
    queue->stop_job(queue->stop_data, job);
    if (has_findings_to_report(job)) {
        conclude(queue, job, done, data);
        return;
    }
    take_out(queue, job, TRAY_SCRATCH);
    queue_sync(queue, job, done, data);
}

void queue_give_back(struct queue *queue, struct job *job, completion *done, void *data)
{
    queue->stop_job(queue->stop_data, job);
    conclude(queue, job, done, data);
}

void queue_abandon(struct queue *queue, struct job *job, completion *done, void *data)
{
    if (job_is_assigned(job))
        queue_give_back(queue, job, done, data);
    else
        queue_drop(queue, job, done, data);
}

void queue_hold(struct queue *queue, struct job *job, const char *reason, completion *done,
                void *data)
{
    free(job->objection);
    job->objection = NULL;
    if (reason) {
        job->objection = memory_printf("%s", reason);
        queue->stop_job(queue->stop_data, job);
        queue_tell_news(queue, job, job->news);
    }
    queue_save(queue, job, done, data);
}

void queue_withhold(struct queue *queue, struct job *job)
{
    take_out(queue, job, TRAY_WITHHELD);
    queue_sync(queue, job, NULL, NULL);
}

void queue_retire(struct queue *queue, struct job *job, const char *refusal, completion *done,
                  void *data)
{
    take_out(queue, job, refusal ? TRAY_REFUSED : TRAY_REPORTED);
    free(job->refusal);
    job->refusal = refusal ? memory_printf("%s", refusal) : NULL;
    if (!refusal)
        job->accepted = json_array_size(job->results);
    queue_save(queue, job, done, data);
}

size_t queue_count_unsent(const struct queue *queue)
{
    size_t count = queue->outbox_count;
    const struct job *job;
    TAILQ_FOREACH (job, &queue->outbox, link)
        count -= job_is_offline(job) || (!job_is_assigned(job) && !config_delivers(queue->config));
    return count;
}

char *queue_path(const struct queue *queue, const struct job *job, const char *file)
{
    return state_path(queue->state, job->sync.stored, job->id, file);
}
