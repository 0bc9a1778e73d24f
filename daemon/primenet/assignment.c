#include "daemon/primenet/assignment.h"

#include <strings.h>

#include "base/field.h"
#include "daemon/primenet/receipt.h"
#include "protocol/primenet.h"

bool assignment_is_held(const struct job *job)
{
    return *job->line.assignment_id && job->line.exponent < PRIMENET_EXPONENT_END;
}

static bool is_of(const struct job *job, const struct workline *line)
{
    return *line->assignment_id && strcasecmp(job->line.assignment_id, line->assignment_id) == 0;
}

/* Whether it is in a list, or on its way into one. */
static bool is_current(const struct job *job)
{
    return job->tray == TRAY_QUEUED || job->tray == TRAY_RUNNING || job->tray == TRAY_FINISHED;
}

struct job *assignment_next(struct queue *queue, const struct workline *line, struct job *after)
{
    struct job *job =
        after ? queue_next_of_number(after) : queue_first_of_number(queue, line->exponent);
    while (job && !is_of(job, line))
        job = queue_next_of_number(job);
    return job;
}

bool assignment_has_jobs(const struct queue *queue, const struct workline *line)
{
    const struct job *job = queue_all_of_number(queue, line->exponent);
    for (; job; job = TAILQ_NEXT(job, number_link))
        if (is_of(job, line) && is_current(job))
            return true;
    return false;
}

bool assignment_is_held_for(struct queue *queue, uint64_t exponent)
{
    struct job *job = queue_first_of_number(queue, exponent);
    while (job && !assignment_is_held(job))
        job = queue_next_of_number(job);
    return job != NULL;
}

struct assignment_rest assignment_rest(struct queue *queue, const struct job *job)
{
    struct assignment_rest rest = {0};
    const struct job *other = queue_all_of_number(queue, job->line.exponent);
    for (; other; other = TAILQ_NEXT(other, number_link)) {
        if (other == job || !is_of(other, &job->line) || !is_current(other))
            continue;
        if (other->results)
            rest.has_results |= receipt_next(other) != NULL;
        else if (other->tray == TRAY_FINISHED)
            rest.has_give_back = true;
        else
            rest.has_work = true;
    }
    return rest;
}

/* Whether the result settles its number, as a search that found nothing does not. */
static bool is_conclusive(const json_t *result)
{
    return !field_is(result, "status", "NF");
}

/* A repeat goes first, because the server may ignore it and so it must not become the one that
 * closes. Then come the searches in vain, from the lowest bit level. */
static bool goes_before(const struct job *a, const struct job *b)
{
    const json_t *x = receipt_next(a), *y = receipt_next(b);
    if (receipt_was_sent(a) != receipt_was_sent(b))
        return receipt_was_sent(a);
    if (is_conclusive(x) != is_conclusive(y))
        return is_conclusive(y);
    if (field_integer(x, "bitlo") != field_integer(y, "bitlo"))
        return field_integer(x, "bitlo") < field_integer(y, "bitlo");
    return a->id < b->id;
}

bool assignment_reports_next(struct queue *queue, const struct job *job)
{
    if (queue_is_adding(queue, job->line.exponent))
        return false;
    for (struct job *other = NULL; (other = assignment_next(queue, &job->line, other));)
        if (other != job && receipt_next(other) && goes_before(other, job))
            return false;
    return true;
}

bool assignment_closes_with(struct queue *queue, const struct job *job)
{
    /* An import sets keep_open if it has yet to add the rest of the assignment. */
    if (!receipt_next_is_last(job) || field_flag(job->notes, "keep_open"))
        return false;

    /* The server may go by the exponent of a result that has no id. */
    if (!assignment_is_held(job))
        return !assignment_is_held_for(queue, job->line.exponent);

    struct assignment_rest rest = assignment_rest(queue, job);
    if (rest.has_work || rest.has_results)
        return false;
    return !rest.has_give_back || is_conclusive(receipt_next(job));
}
