#include "daemon/jobs/queue.h"

#include <search.h>
#include <stdlib.h>

#include "base/memory.h"
#include "daemon/jobs/queue_sync.h"
#include "daemon/schedule/scheduler.h"
#include "protocol/primenet.h"

static int compare_jobs(const void *a, const void *b)
{
    const struct job *x = a, *y = b;
    return (x->id > y->id) - (x->id < y->id);
}

struct job *queue_find(struct daemon *daemon, uint64_t id)
{
    struct job key;
    key.id = id;
    struct job **found = tfind(&key, &daemon->queue.by_id, compare_jobs);
    return found ? *found : NULL;
}

void queue_count_line(struct daemon *daemon, const struct workline *line, int change)
{
    char text[WORKLINE_MAX];
    workline_format(line, text);
    json_t *by_line = daemon->queue.by_line;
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

void queue_link(struct daemon *daemon, struct job *job)
{
    struct queue *queue = &daemon->queue;
    if (job->sync.stored == PLACE_FINISHED) {
        job->list = &queue->outbox;
        TAILQ_INSERT_TAIL(job->list, job, link);
        queue->outbox_loaded++;
    } else {
        job->list = &queue->waiting;
        insert_waiting(job->list, job);
        queue->waiting_count++;
        queue_count_line(daemon, &job->line, 1);
        disk_reserve(daemon, job);
        scheduler_look_again(daemon);
    }
    if (!tsearch(job, &queue->by_id, compare_jobs))
        abort();
}

void queue_unlink(struct daemon *daemon, struct job *job)
{
    struct queue *queue = &daemon->queue;
    if (job->list == &queue->waiting) {
        scheduler_cancel(daemon, job);
        queue->waiting_count--;
        queue_count_line(daemon, &job->line, -1);
    } else {
        queue->outbox_loaded--;
    }
    TAILQ_REMOVE(job->list, job, link);
    tdelete(job, &queue->by_id, compare_jobs);
    job->list = NULL;
}

void queue_forget(struct daemon *daemon, struct job *job)
{
    queue_unlink(daemon, job);
    job->place = PLACE_SCRATCH;
    disk_reserve(daemon, job);
    job_free(job);
}

void queue_shelve(struct daemon *daemon, struct job *job)
{
    struct id_list *backlog = &daemon->queue.backlog;
    if (daemon->queue.backlog_next == backlog->count)
        backlog->count = daemon->queue.backlog_next = 0;
    id_list_add(backlog, job->id);
    queue_forget(daemon, job);
}

int queue_check(struct daemon *daemon, const struct workline *line, struct error *err)
{
    if (!work_kind_for(line, err))
        return -1;
    char text[WORKLINE_MAX];
    workline_format(line, text);
    if (json_object_get(daemon->queue.by_line, text))
        return error_set(err, ERROR_INPUT, "%s is in the queue already",
                         workline_describe(line).chars);
    if (json_object_size(daemon->queue.by_line) >= QUEUE_MAX)
        return error_set(err, ERROR_INPUT, "the queue is full: it holds %d jobs", QUEUE_MAX);
    return 0;
}

uint64_t queue_take_id(struct daemon *daemon)
{
    return daemon->queue.next_id++;
}

void queue_save(struct daemon *daemon, struct job *job, queue_done *done, void *data)
{
    job->sync.changed = true;
    scheduler_look_again(daemon);
    queue_sync(daemon, job, done, data);
}

void queue_set_line(struct daemon *daemon, struct job *job, const struct workline *line,
                    queue_done *done, void *data)
{
    if (job->list == &daemon->queue.waiting) {
        queue_count_line(daemon, &job->line, -1);
        queue_count_line(daemon, line, 1);
    }
    job->line = *line;
    queue_save(daemon, job, done, data);
}

void queue_move(struct daemon *daemon, struct job *job, enum job_place place)
{
    job->place = place;
    job->sync.changed |= place == PLACE_FINISHED || job->line.type == WORK_PRP;
    if (place == PLACE_RUNNING) /* and it stays reserved until the files are gone */
        disk_reserve(daemon, job);
    queue_sync(daemon, job, NULL, NULL);
}

static void take_out(struct daemon *daemon, struct job *job, enum job_place place)
{
    daemon->queue.outbox_count -= job->list == &daemon->queue.outbox;
    queue_unlink(daemon, job);
    job->place = place;
}

void queue_drop(struct daemon *daemon, struct job *job, queue_done *done, void *data)
{

    take_out(daemon, job, PLACE_SCRATCH);
    queue_sync(daemon, job, done, data);
}

void queue_give_back(struct daemon *daemon, struct job *job, queue_done *done, void *data)
{
    scheduler_cancel(daemon, job);
    job->place = PLACE_FINISHED;
    job->finished = time(NULL);
    queue_save(daemon, job, done, data);
}

void queue_retire(struct daemon *daemon, struct job *job, const char *refusal, queue_done *done,
                  void *data)
{
    take_out(daemon, job, refusal ? PLACE_REFUSED : PLACE_REPORTED);
    free(job->refusal);
    job->refusal = refusal ? memory_printf("%s", refusal) : NULL;
    if (!refusal) {
        job->accepted = json_array_size(job->results);
        job->has_proof &= daemon->one_off || job->line.exponent >= PRIMENET_EXPONENT_END;
    }
    queue_save(daemon, job, done, data);
}

char *queue_path(const struct daemon *daemon, const struct job *job, const char *file)
{
    return state_path(daemon->state, job->sync.stored, job->id, file);
}
