#include "daemon/jobs/sync.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/jobs/results.h"

struct waiter {
    completion *done;
    void *data;
    struct waiter *next;
};

struct syncing {
    struct queue *queue;
    struct job *job;
    struct job_change change, forerunner_change;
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

/* The notice to store with this change of the job, or NULL. */
static json_t *notice_for(const struct queue *queue, const struct job *job)
{
    if (job->tray == TRAY_REFUSED && job->sync.stored != TRAY_REFUSED)
        return event_refused_notice(queue->events, job->id, &job->line, job->refusal);
    if (job_prime_among(job, job->news))
        return event_prime_notice(queue->events, job->id, &job->line);
    return NULL;
}

static void add_hook_event(json_t *list, const struct queue *queue, const struct job *job,
                           enum hook_event type, const json_t *result, const char *reason)
{
    json_t *event = event_for_hook(queue->events, type, job->id, &job->line, result, reason);
    if (event)
        json_array_append_new(list, event);
}

/* The hook's events to store with it, so that no crash loses them. */
static json_t *hook_events_for(const struct queue *queue, const struct job *job)
{
    json_t *list = json_array();
    for (size_t i = 0; i < json_array_size(job->news); i++) {
        const json_t *result = json_array_get(job->news, i);
        if (json_object_get(result, "factors"))
            add_hook_event(list, queue, job, HOOK_FACTOR, result, NULL);
    }
    const json_t *prime = job_prime_among(job, job->news);
    if (prime)
        add_hook_event(list, queue, job, HOOK_PRIME, prime, NULL);
    if (job->tray == TRAY_REFUSED && job->sync.stored != TRAY_REFUSED)
        add_hook_event(list, queue, job, HOOK_RESULT_REFUSED,
                       json_array_get(job->results, job->accepted), job->refusal);
    return list;
}

/* The stored record holds a discovery as news until it has been told, so that a crash in between
 * tells it twice rather than never. */
static void announce(struct queue *queue, struct job *job)
{
    for (size_t i = 0; i < json_array_size(job->news); i++) {
        const json_t *result = json_array_get(job->news, i);
        event_result(queue->events, job->id, &job->line, result);
        job->sync.changed |= result_is_discovery(result);
    }
    const json_t *prime = job_prime_among(job, job->news);
    if (prime)
        event_prime(queue->events, job->id, &job->line, prime);
    json_decref(job->news);
    job->news = NULL;
    job->news_logged = 0;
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
        .notice = notice_for(queue, job),
        .hook_events = hook_events_for(queue, job),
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
    json_decref(change->hook_events);
}

bool queue_is_durable(const struct job *job)
{
    return !job->sync.in_flight && !job->sync.failed && !job->sync.is_frozen;
}

static void enter_outbox(struct queue *queue, struct job *job)
{
    queue->outbox_count++;
    queue_link(queue, job);
}

static void let_go(struct queue *queue, struct job *job)
{
    if (job->tray == TRAY_REFUSED) {
        queue->refused_count++;
        event_refused(queue->events, job->id, &job->line,
                      json_array_get(job->results, job->accepted), job->refusal);
    }
    queue->withheld_count += job->tray == TRAY_WITHHELD;
    if (job->tray == TRAY_SCRATCH)
        queue_discard(queue, job);
    else
        TAILQ_INSERT_TAIL(&queue->retired, job, link);
}

/* The job is on the disk as it is in memory. */
static void settle(struct queue *queue, struct job *job)
{
    queue_reserve(queue, job);
    bool has_just_ended = job->tray == TRAY_FINISHED && job->list == &queue->waiting;
    if (has_just_ended) {
        queue_unlink(queue, job);
        enter_outbox(queue, job);
    }
    announce(queue, job);
    if (has_just_ended && job->results)
        event_finished(queue->events, job->id, &job->line, job_last_result(job));
    if (job->sync.changed && job->tray != TRAY_SCRATCH)
        queue_sync(queue, job, NULL, NULL);
    else if (!job->list)
        let_go(queue, job);
    else if (has_just_ended && queue_outbox_is_crowded(queue))
        queue_shelve(queue, job);
}

/* It is listed only once its origin's record says that it has gone ahead. */
static void follow_forerunner(struct queue *queue, struct job *job, const struct syncing *syncing)
{
    job->forerunner->sync.stored = syncing->forerunner_change.from;
    if (syncing->rc < 0)
        return;
    enter_outbox(queue, job->forerunner);
    job->forerunner = NULL;
}

static void apply(void *data)
{
    struct syncing *syncing = data;
    syncing->rc = state_apply(syncing->queue->state, &syncing->change, &syncing->err);
}

/* The log may be the only place that can still take a discovery. */
static void log_unsaved_news(struct job *job)
{
    for (; job->news_logged < json_array_size(job->news); job->news_logged++) {
        const json_t *result = json_array_get(job->news, job->news_logged);
        if (!result_is_discovery(result))
            continue;
        json_t *shown = json_deep_copy(result);
        json_object_del(shown, "aid");
        char *text = json_dumps(shown, JSON_COMPACT);
        log_error("job %" PRIu64 " has this, which is not yet on the disk: %s", job->id, text);
        free(text);
        json_decref(shown);
    }
}

static void note_failure(struct queue *queue, struct job *job, const struct error *err)
{
    if (LIST_EMPTY(&queue->failures) && queue->failure.code != err->code)
        log_error("cannot save job %" PRIu64 ": %s\n  owld keeps trying.", job->id, err->text);
    log_unsaved_news(job);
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
    if (syncing->change.forerunner)
        follow_forerunner(queue, job, syncing);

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
    change_free(&syncing->forerunner_change);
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
    job->sync.failed = false;
    if (job->sync.is_frozen)
        return;

    struct syncing *syncing = memory_new(1, sizeof *syncing);
    *syncing = (struct syncing){queue, job, change_for(queue, job), .waiters = job->sync.waiters};
    if (job->forerunner) {
        job->forerunner->sync.changed = true;
        syncing->forerunner_change = change_for(queue, job->forerunner);
        syncing->change.forerunner = &syncing->forerunner_change;
        job->forerunner->sync.changed = false;
    }
    job->sync = (struct job_sync){.stored = job->sync.stored, .in_flight = true};
    queue->writes++;
    queue->finishing += frees_space(&syncing->change);
    loop_offload(queue->loop, apply, on_applied, syncing);
}

void queue_freeze(struct queue *queue, struct job *job)
{
    job->sync.is_frozen = job->sync.changed = true;
    queue->writes++;
}

void queue_thaw(struct queue *queue, struct job *job)
{
    job->sync.is_frozen = false;
    queue->writes--;
    queue_sync(queue, job, NULL, NULL);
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

static void admit(struct queue *queue, struct job *job)
{
    job->sync = (struct job_sync){.stored = job->tray};
    queue->outbox_count += job->tray == TRAY_FINISHED;
    queue_link(queue, job);
    if (job->results)
        queue_tell_news(queue, job, job->results);
    if (job->news)
        settle(queue, job);
}

static void on_added(void *data)
{
    struct adding *adding = data;
    struct queue *queue = adding->queue;
    queue->writes--;
    queue->adding_count -= adding->count;
    for (size_t i = 0; i < adding->count; i++) {
        change_free(&adding->changes[i]);
        if (adding->rc < 0)
            queue_discard(queue, adding->jobs[i]);
        else
            admit(queue, adding->jobs[i]);
    }
    if (adding->waiter.done)
        adding->waiter.done(adding->waiter.data, adding->rc < 0 ? &adding->err : NULL);
    free(adding->jobs);
    free(adding->changes);
    free(adding);
    loop_changed(queue->loop);
}

static void prepare_to_add(struct queue *queue, struct job *job)
{
    if (!job->id)
        job->id = queue_take_id(queue);
    if (job->results)
        job->tray = TRAY_FINISHED;
    else if (job->tray != TRAY_FINISHED)
        job->tray = TRAY_QUEUED;
    if (job_found_prime(job) && !job->news)
        job->news = json_copy(job->results);
    job->sync.changed = true;
    queue_enroll(queue, job);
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
        prepare_to_add(queue, jobs[i]);
        adding->jobs[i] = jobs[i];
        adding->changes[i] = change_for(queue, jobs[i]);
    }
    queue->adding_count += count;
    queue->writes++;
    loop_offload(queue->loop, add, on_added, adding);
}
