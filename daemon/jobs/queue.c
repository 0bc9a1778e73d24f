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
    if (job->list == &queue->waiting) {
        queue_count_line(queue, &job->line, -1);
        queue_count_line(queue, line, 1);
    }
    job->line = *line;
    queue_save(queue, job, done, data);
}

void queue_move(struct queue *queue, struct job *job, enum tray tray)
{
    job->tray = tray;
    job->sync.changed |= tray == TRAY_FINISHED || job->line.type == WORK_PRP;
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

void queue_drop(struct queue *queue, struct job *job, completion *done, void *data)
{
    take_out(queue, job, TRAY_SCRATCH);
    queue_sync(queue, job, done, data);
}

void queue_give_back(struct queue *queue, struct job *job, completion *done, void *data)
{
    queue->stop_job(queue->stop_data, job);
    job->tray = TRAY_FINISHED;
    job->finished = time(NULL);
    queue_save(queue, job, done, data);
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

char *queue_path(const struct queue *queue, const struct job *job, const char *file)
{
    return state_path(queue->state, job->sync.stored, job->id, file);
}
