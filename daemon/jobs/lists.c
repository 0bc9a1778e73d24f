#include "daemon/jobs/lists.h"

#include <search.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* A Mersenne number, for as long as any job in memory is about it. */
struct number {
    uint64_t exponent;
    TAILQ_HEAD(, job) jobs;
};

void queue_init(struct queue *queue)
{
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->outbox);
    TAILQ_INIT(&queue->retired);
    queue->outbox_window = OUTBOX_WINDOW;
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

static int compare_numbers(const void *a, const void *b)
{
    const struct number *x = a, *y = b;
    return (x->exponent > y->exponent) - (x->exponent < y->exponent);
}

static struct number *find_number(const struct queue *queue, uint64_t exponent)
{
    struct number **found = tfind(&(struct number){exponent}, &queue->by_exponent, compare_numbers);
    return found ? *found : NULL;
}

struct job *queue_all_of_number(const struct queue *queue, uint64_t exponent)
{
    const struct number *number = find_number(queue, exponent);
    return number ? TAILQ_FIRST(&number->jobs) : NULL;
}

static struct job *first_listed(struct job *job)
{
    while (job && !job->list)
        job = TAILQ_NEXT(job, number_link);
    return job;
}

struct job *queue_first_of_number(const struct queue *queue, uint64_t exponent)
{
    return first_listed(queue_all_of_number(queue, exponent));
}

struct job *queue_next_of_number(const struct job *job)
{
    return first_listed(TAILQ_NEXT(job, number_link));
}

bool queue_is_adding(const struct queue *queue, uint64_t exponent)
{
    const struct job *job = queue_all_of_number(queue, exponent);
    for (; job; job = TAILQ_NEXT(job, number_link))
        if (job->sync.stored == TRAY_SCRATCH && job->tray != TRAY_SCRATCH)
            return true;
    return false;
}

void queue_enroll(struct queue *queue, struct job *job)
{
    if (job->number)
        return;
    job->number = find_number(queue, job->line.exponent);
    if (!job->number) {
        job->number = memory_new(1, sizeof *job->number);
        job->number->exponent = job->line.exponent;
        TAILQ_INIT(&job->number->jobs);
        if (!tsearch(job->number, &queue->by_exponent, compare_numbers))
            abort();
    }
    TAILQ_INSERT_TAIL(&job->number->jobs, job, number_link);
}

void queue_discard(struct queue *queue, struct job *job)
{
    struct number *number = job->number;
    TAILQ_REMOVE(&number->jobs, job, number_link);
    if (TAILQ_EMPTY(&number->jobs)) {
        tdelete(number, &queue->by_exponent, compare_numbers);
        free(number);
    }
    job_free(job);
}

static bool stays_ahead(const struct job *other, const struct job *job)
{
    if (job_is_urgent(other) != job_is_urgent(job))
        return job_is_urgent(other);
    return other->rank >= job->rank;
}

/* Urgent jobs lead, and then those of a higher rank, though these interrupt nothing. The search
 * starts from the last job that went ahead, so that a long run of them takes no longer. */
static void insert_waiting(struct queue *queue, struct job *job)
{
    if (!job_is_urgent(job) && !job->rank) {
        TAILQ_INSERT_TAIL(&queue->waiting, job, link);
        return;
    }
    struct job *next = queue_find(queue, queue->last_put_ahead);
    if (!next || next == job || next->list != &queue->waiting || !stays_ahead(next, job))
        next = TAILQ_FIRST(&queue->waiting);
    while (next && (stays_ahead(next, job) || (next->begun && !job_is_urgent(job))))
        next = TAILQ_NEXT(next, link);
    if (next)
        TAILQ_INSERT_BEFORE(next, job, link);
    else
        TAILQ_INSERT_TAIL(&queue->waiting, job, link);
    queue->last_put_ahead = job->id;
    queue->top_rank = MAX(queue->top_rank, job->rank);
    queue->is_reordered |= job->rank > 0;
}

void queue_set_rank(struct queue *queue, struct job *job, uint64_t rank)
{
    TAILQ_REMOVE(&queue->waiting, job, link);
    job->rank = rank;
    insert_waiting(queue, job);
}

void queue_give_way(struct queue *queue, struct job *job)
{
    struct job *other = TAILQ_NEXT(job, link);
    /* No job that was put first lies beyond an ordinary one that has never run. */
    while (other && (other->rank || other->tray != TRAY_QUEUED)) {
        struct job *next = TAILQ_NEXT(other, link);
        if (!stays_ahead(job, other)) {
            TAILQ_REMOVE(&queue->waiting, other, link);
            TAILQ_INSERT_BEFORE(job, other, link);
        }
        other = next;
    }
}

void queue_link(struct queue *queue, struct job *job)
{
    if (job->sync.stored == TRAY_FINISHED) {
        job->list = &queue->outbox;
        TAILQ_INSERT_TAIL(job->list, job, link);
        queue->outbox_loaded++;
    } else {
        job->list = &queue->waiting;
        insert_waiting(queue, job);
        queue->waiting_count++;
        queue_reserve(queue, job);
        queue->revision++;
    }
    queue_enroll(queue, job);
    if (!tsearch(job, &queue->by_id, compare_jobs))
        abort();
}

void queue_unlink(struct queue *queue, struct job *job)
{
    if (job->list == &queue->waiting) {
        queue->stop_job(queue->stop_data, job);
        queue->waiting_count--;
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
    queue_discard(queue, job);
}

bool queue_is_all_in_memory(const struct queue *queue)
{
    return queue->outbox_loaded >= queue->outbox_count;
}

bool queue_outbox_is_crowded(const struct queue *queue)
{
    return queue->outbox_loaded / 2 >= queue->outbox_window;
}

void queue_shelve(struct queue *queue, struct job *job)
{
    struct id_list *backlog = &queue->backlog;
    if (queue->backlog_next == backlog->count)
        backlog->count = queue->backlog_next = 0;
    id_list_add(backlog, job->id);
    queue_forget(queue, job);
}

void queue_tell_news(struct queue *queue, struct job *job, const json_t *lines)
{
    if (queue->on_news)
        queue->on_news(queue, job, lines);
}

uint64_t queue_take_id(struct queue *queue)
{
    return queue->next_id++;
}
