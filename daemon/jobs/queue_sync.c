#include "daemon/jobs/queue_sync.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/report/events.h"

struct waiter {
    queue_done *done;
    void *data;
    struct waiter *next;
};

struct syncing {
    struct daemon *daemon;
    struct job *job;
    struct job_change change;
    struct waiter *waiters;
    int rc;
    struct error err;
};

struct adding {
    struct daemon *daemon;
    struct job **jobs;
    struct job_change *changes;
    size_t count;
    struct waiter waiter;
    int rc;
    struct error err;
};

static struct job_change change_for(const struct daemon *daemon, const struct job *job)
{
    bool is_over = job->place == PLACE_FINISHED || job->place == PLACE_REPORTED;
    bool moves = job->place != job->sync.stored;
    return (struct job_change){
        .id = job->id,
        .from = job->sync.stored,
        .to = job->place,
        .fields = job->sync.changed ? job_to_json(job) : NULL,
        .sweep = is_over && moves && !job_found_prime(job),
        .keep_proof = job->has_proof,
        .notice = moves ? event_notice(daemon, job) : NULL,
    };
}

static bool frees_space(const struct job_change *change)
{
    return change->to == PLACE_FINISHED || change->to == PLACE_SCRATCH;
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
static void settle(struct daemon *daemon, struct job *job)
{
    struct queue *queue = &daemon->queue;
    disk_reserve(daemon, job);
    if (job->place == PLACE_FINISHED && job->list == &queue->waiting) {
        queue_unlink(daemon, job);
        queue->outbox_count++;
        queue_link(daemon, job);
        event_finished(daemon, job);
        if (!daemon_uses_outbox(daemon) ||
            (queue->outbox_loaded > 2 * OUTBOX_WINDOW && !daemon->one_off))
            queue_shelve(daemon, job);
    } else if (!job->list) {
        if (job->place == PLACE_REFUSED) {
            queue->refused_count++;
            event_refused(daemon, job);
        }
        job_free(job);
    }
}

static void apply(void *data)
{
    struct syncing *syncing = data;
    syncing->rc = state_apply(syncing->daemon->state, &syncing->change, &syncing->err);
}

static void note_failure(struct daemon *daemon, struct job *job, const struct error *err)
{
    struct queue *queue = &daemon->queue;
    if (LIST_EMPTY(&queue->failures) && queue->failure.code != err->code)
        log_error("cannot save job %" PRIu64 ": %s\n  Nothing is lost: owld keeps trying.", job->id,
                  err->text);
    queue->failure = *err;
    job->sync.failed = job->sync.changed = true;
    LIST_INSERT_HEAD(&queue->failures, job, sync.failures);
    disk_suspect(daemon);
}

static void on_applied(void *data)
{
    struct syncing *syncing = data;
    struct daemon *daemon = syncing->daemon;
    struct job *job = syncing->job;
    daemon->queue.writes--;
    daemon->queue.finishing -= frees_space(&syncing->change);
    job->sync.in_flight = false;
    job->sync.stored = syncing->change.from;

    bool outdated = job->sync.changed || job->sync.waiters || job->place != syncing->change.to;
    if (syncing->rc < 0)
        note_failure(daemon, job, &syncing->err);
    else if (LIST_EMPTY(&daemon->queue.failures))
        daemon->queue.failure.code = 0;
    if (outdated)
        queue_sync(daemon, job, NULL, NULL);
    else if (syncing->rc == 0)
        settle(daemon, job);

    for (struct waiter *waiter = syncing->waiters, *next; waiter; waiter = next) {
        next = waiter->next;
        waiter->done(waiter->data, syncing->rc < 0 ? &syncing->err : NULL);
        free(waiter);
    }
    change_free(&syncing->change);
    free(syncing);
    daemon_changed(daemon);
}

void queue_sync(struct daemon *daemon, struct job *job, queue_done *done, void *data)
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
    *syncing = (struct syncing){daemon, job, change_for(daemon, job), job->sync.waiters};
    job->sync = (struct job_sync){.stored = job->sync.stored, .in_flight = true};
    daemon->queue.writes++;
    daemon->queue.finishing += frees_space(&syncing->change);
    daemon_offload(daemon, apply, on_applied, syncing);
}

void queue_retry(struct daemon *daemon)
{
    while (!LIST_EMPTY(&daemon->queue.failures))
        queue_sync(daemon, LIST_FIRST(&daemon->queue.failures), NULL, NULL);
}

static void add(void *data)
{
    struct adding *adding = data;
    adding->rc = state_add(adding->daemon->state, adding->changes, adding->count, &adding->err);
}

static void on_added(void *data)
{
    struct adding *adding = data;
    struct daemon *daemon = adding->daemon;
    daemon->queue.writes--;
    for (size_t i = 0; i < adding->count; i++) {
        struct job *job = adding->jobs[i];
        change_free(&adding->changes[i]);
        queue_count_line(daemon, &job->line, -1);
        if (adding->rc < 0) {
            job_free(job);
            continue;
        }
        job->sync = (struct job_sync){.stored = job->place};
        daemon->queue.outbox_count += job->place == PLACE_FINISHED;
        queue_link(daemon, job);
        if (job_found_prime(job))
            event_finished(daemon, job);
    }
    if (adding->waiter.done)
        adding->waiter.done(adding->waiter.data, adding->rc < 0 ? &adding->err : NULL);
    free(adding->jobs);
    free(adding->changes);
    free(adding);
    daemon_changed(daemon);
}

void queue_add(struct daemon *daemon, struct job **jobs, size_t count, queue_done *done, void *data)
{
    struct adding *adding = memory_new(1, sizeof *adding);
    *adding = (struct adding){daemon,
                              memory_new(count, sizeof(struct job *)),
                              memory_new(count, sizeof *adding->changes),
                              count,
                              {done, data}};
    for (size_t i = 0; i < count; i++) {
        struct job *job = adding->jobs[i] = jobs[i];
        job->id = job->id ? job->id : queue_take_id(daemon);
        job->place = job->results ? PLACE_FINISHED : PLACE_QUEUED;
        job->sync.changed = true;
        adding->changes[i] = change_for(daemon, job);
        queue_count_line(daemon, &job->line, 1);
    }
    daemon->queue.writes++;
    daemon_offload(daemon, add, on_added, adding);
}
