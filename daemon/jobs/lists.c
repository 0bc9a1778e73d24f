#include "daemon/jobs/lists.h"

#include <search.h>
#include <stdlib.h>

void queue_init(struct queue *queue)
{
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->outbox);
    queue->by_line = json_object();
    queue->next_id = 1;
}

void queue_reserve(struct queue *queue, struct job *job)
{
    queue->reserved -= job->reserved;
    if (job->tray == TRAY_RUNNING)
        job->reserved = job_space(&job->line, job->proof_power);
    else if (job->tray == TRAY_QUEUED)
        job->reserved = job->imported;
    else
        job->reserved = 0;
    queue->reserved += job->reserved;
}

static int compare_jobs(const void *a, const void *b)
{
    const struct job *x = a, *y = b;
    return (x->id > y->id) - (x->id < y->id);
}

struct job *queue_find(struct queue *queue, uint64_t id)
{
    struct job key;
    key.id = id;
    struct job **found = tfind(&key, &queue->by_id, compare_jobs);
    return found ? *found : NULL;
}

void queue_count_line(struct queue *queue, const struct workline *line, int change)
{
    char text[WORKLINE_MAX];
    workline_format(line, text);
    json_t *by_line = queue->by_line;
    json_int_t count = json_integer_value(json_object_get(by_line, text)) + change;
    if (count)
        json_object_set_new(by_line, text, json_integer(count));
    else
        json_object_del(by_line, text);
}

/* CERTs go ahead of all other work, in the order that they came. */
static void insert_waiting(struct job_list *waiting, struct job *job)
{
    struct job *next = job->line.type == WORK_CERT ? TAILQ_FIRST(waiting) : NULL;
    while (next && next->line.type == WORK_CERT)
        next = TAILQ_NEXT(next, link);
    if (next)
        TAILQ_INSERT_BEFORE(next, job, link);
    else
        TAILQ_INSERT_TAIL(waiting, job, link);
}

void queue_link(struct queue *queue, struct job *job)
{
    if (job->sync.stored == TRAY_FINISHED) {
        job->list = &queue->outbox;
        TAILQ_INSERT_TAIL(job->list, job, link);
        queue->outbox_loaded++;
    } else {
        job->list = &queue->waiting;
        insert_waiting(job->list, job);
        queue->waiting_count++;
        queue_count_line(queue, &job->line, 1);
        queue_reserve(queue, job);
        queue->revision++;
    }
    if (!tsearch(job, &queue->by_id, compare_jobs))
        abort();
}

void queue_unlink(struct queue *queue, struct job *job)
{
    if (job->list == &queue->waiting) {
        queue->stop_job(queue->stop_data, job);
        queue->waiting_count--;
        queue_count_line(queue, &job->line, -1);
    } else {
        queue->outbox_loaded--;
    }
    TAILQ_REMOVE(job->list, job, link);
    tdelete(job, &queue->by_id, compare_jobs);
    job->list = NULL;
}

void queue_forget(struct queue *queue, struct job *job)
{
    queue_unlink(queue, job);
    job->tray = TRAY_SCRATCH;
    queue_reserve(queue, job);
    job_free(job);
}

void queue_shelve(struct queue *queue, struct job *job)
{
    struct id_list *backlog = &queue->backlog;
    if (queue->backlog_next == backlog->count)
        backlog->count = queue->backlog_next = 0;
    id_list_add(backlog, job->id);
    queue_forget(queue, job);
}

int queue_check(struct queue *queue, const struct workline *line, struct error *err)
{
    if (!work_kind_for(line, err))
        return -1;
    char text[WORKLINE_MAX];
    workline_format(line, text);
    if (json_object_get(queue->by_line, text))
        return error_set(err, ERROR_INPUT, "%s is in the queue already",
                         workline_describe(line).chars);
    if (json_object_size(queue->by_line) >= QUEUE_MAX)
        return error_set(err, ERROR_INPUT, "the queue is full: it holds %d jobs", QUEUE_MAX);
    return 0;
}

uint64_t queue_take_id(struct queue *queue)
{
    return queue->next_id++;
}
