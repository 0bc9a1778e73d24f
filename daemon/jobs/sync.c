#include "daemon/jobs/sync.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"

struct waiter {
    completion *done;
    void *data;
    struct waiter *next;
};

struct syncing {
    struct queue *queue;
    struct job *job;
    struct job_change change;
    struct waiter *waiters;
    int rc;
    struct error err;
};

struct adding {
    struct queue *queue;
    struct job **jobs;
    struct job_change *changes;
    size_t count;
    struct waiter waiter;
    int rc;
    struct error err;
};

/* The notice that a job earns by reaching its tray, or NULL. */
static json_t *notice_for(const struct queue *queue, const struct job *job)
{
    if (job->tray == TRAY_REFUSED)
        return event_refused_notice(queue->events, job->id, &job->line, job->refusal);
    if (job->tray == TRAY_FINISHED && job_found_prime(job))
        return event_prime_notice(queue->events, job->id, &job->line);
    return NULL;
}

static void announce(struct queue *queue, const struct job *job)
{
    size_t count = json_array_size(job->results);
    if (count)
        event_finished(queue->events, &job->line);
    for (size_t i = 0; i < count; i++)
        event_result(queue->events, job->id, &job->line, json_array_get(job->results, i));
    if (job_found_prime(job))
        event_prime(queue->events, job->id, &job->line, json_array_get(job->results, count - 1));
}

static struct job_change change_for(const struct queue *queue, const struct job *job)
{
    bool is_over = job->tray == TRAY_FINISHED || job->tray == TRAY_REPORTED;
    bool moves = job->tray != job->sync.stored;
    return (struct job_change){
        .id = job->id,
        .from = job->sync.stored,
        .to = job->tray,
        .fields = job->sync.changed ? job_to_json(job) : NULL,
        .tidy = is_over && moves && !job_found_prime(job),
        .keep_proof = job->has_proof,
        .notice = moves ? notice_for(queue, job) : NULL,
    };
}

static bool frees_space(const struct job_change *change)
{
    return change->to == TRAY_FINISHED || change->to == TRAY_SCRATCH;
}

static void change_free(struct job_change *change)
{
    json_decref(change->fields);
    json_decref(change->notice);
}

bool queue_is_durable(const struct job *job)
{
    return !job->sync.in_flight && !job->sync.failed;
}

/* The job is on the disk as it is in memory. */
static void settle(struct queue *queue, struct job *job)
{
    queue_reserve(queue, job);
    if (job->tray == TRAY_FINISHED && job->list == &queue->waiting) {
        queue_unlink(queue, job);
        queue->outbox_count++;
        queue_link(queue, job);
        announce(queue, job);
        if (queue->outbox_loaded / 2 >= queue->outbox_window)
            queue_shelve(queue, job);
    } else if (!job->list) {
        if (job->tray == TRAY_REFUSED) {
            queue->refused_count++;
            event_refused(queue->events, job->id, &job->line,
                          json_array_get(job->results, job->accepted), job->refusal);
        }
        job_free(job);
    }
}

static void apply(void *data)
{
    struct syncing *syncing = data;
    syncing->rc = state_apply(syncing->queue->state, &syncing->change, &syncing->err);
}

static void note_failure(struct queue *queue, struct job *job, const struct error *err)
{
    if (LIST_EMPTY(&queue->failures) && queue->failure.code != err->code)
        log_error("cannot save job %" PRIu64 ": %s\n  Nothing is lost: owld keeps trying.", job->id,
                  err->text);
    queue->failure = *err;
    job->sync.failed = job->sync.changed = true;
    LIST_INSERT_HEAD(&queue->failures, job, sync.failures);
    queue->failed_writes++;
}

static void on_applied(void *data)
{
    struct syncing *syncing = data;
    struct queue *queue = syncing->queue;
    struct job *job = syncing->job;
    queue->writes--;
    queue->finishing -= frees_space(&syncing->change);
    job->sync.in_flight = false;
    job->sync.stored = syncing->change.from;

    bool outdated = job->sync.changed || job->sync.waiters || job->tray != syncing->change.to;
    if (syncing->rc < 0)
        note_failure(queue, job, &syncing->err);
    else if (LIST_EMPTY(&queue->failures))
        queue->failure.code = 0;
    if (outdated)
        queue_sync(queue, job, NULL, NULL);
    else if (syncing->rc == 0)
        settle(queue, job);

    for (struct waiter *waiter = syncing->waiters, *next; waiter; waiter = next) {
        next = waiter->next;
        waiter->done(waiter->data, syncing->rc < 0 ? &syncing->err : NULL);
        free(waiter);
    }
    change_free(&syncing->change);
    free(syncing);
    loop_changed(queue->loop);
}

void queue_sync(struct queue *queue, struct job *job, completion *done, void *data)
{
    if (done) {
        struct waiter *waiter = memory_new(1, sizeof *waiter);
        *waiter = (struct waiter){done, data, job->sync.waiters};
        job->sync.waiters = waiter;
    }
    if (job->sync.in_flight)
        return;
    if (job->sync.failed)
        LIST_REMOVE(job, sync.failures);

    struct syncing *syncing = memory_new(1, sizeof *syncing);
    *syncing = (struct syncing){queue, job, change_for(queue, job), job->sync.waiters};
    job->sync = (struct job_sync){.stored = job->sync.stored, .in_flight = true};
    queue->writes++;
    queue->finishing += frees_space(&syncing->change);
    loop_offload(queue->loop, apply, on_applied, syncing);
}

void queue_retry(struct queue *queue)
{
    queue->next_retry = loop_now(queue->loop) + queue->config->retry_seconds;
    while (!LIST_EMPTY(&queue->failures))
        queue_sync(queue, LIST_FIRST(&queue->failures), NULL, NULL);
}

static void add(void *data)
{
    struct adding *adding = data;
    adding->rc = state_add(adding->queue->state, adding->changes, adding->count, &adding->err);
}

static void on_added(void *data)
{
    struct adding *adding = data;
    struct queue *queue = adding->queue;
    queue->writes--;
    for (size_t i = 0; i < adding->count; i++) {
        struct job *job = adding->jobs[i];
        change_free(&adding->changes[i]);
        queue_count_line(queue, &job->line, -1);
        if (adding->rc < 0) {
            job_free(job);
            continue;
        }
        job->sync = (struct job_sync){.stored = job->tray};
        queue->outbox_count += job->tray == TRAY_FINISHED;
        queue_link(queue, job);
        if (job_found_prime(job))
            announce(queue, job);
    }
    if (adding->waiter.done)
        adding->waiter.done(adding->waiter.data, adding->rc < 0 ? &adding->err : NULL);
    free(adding->jobs);
    free(adding->changes);
    free(adding);
    loop_changed(queue->loop);
}

void queue_add(struct queue *queue, struct job **jobs, size_t count, completion *done, void *data)
{
    struct adding *adding = memory_new(1, sizeof *adding);
    *adding = (struct adding){queue,
                              memory_new(count, sizeof(struct job *)),
                              memory_new(count, sizeof *adding->changes),
                              count,
                              {done, data}};
    for (size_t i = 0; i < count; i++) {
        struct job *job = adding->jobs[i] = jobs[i];
        job->id = job->id ? job->id : queue_take_id(queue);
        if (job->tray != TRAY_FINISHED) /* as it is for an assignment to give back */
            job->tray = job->results ? TRAY_FINISHED : TRAY_QUEUED;
        job->sync.changed = true;
        adding->changes[i] = change_for(queue, job);
        queue_count_line(queue, &job->line, 1);
    }
    queue->writes++;
    loop_offload(queue->loop, add, on_added, adding);
}
