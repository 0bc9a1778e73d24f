#include "daemon/jobs/covered.h"

#include <inttypes.h>

/* Local work is never sent, so an assignment that left levels to it would close with a gap. */
static bool would_leave_gap(const struct job *job, const struct workline *line)
{
    return job->is_local && kind_of(line->type)->has_levels && *line->assignment_id;
}

struct cover queue_subtract_waiting(const struct queue *queue, struct remainder *left)
{
    struct cover cover = {0};
    const struct job *job = queue_all_of_number(queue, left->line.exponent);
    for (; job; job = TAILQ_NEXT(job, number_link)) {
        bool has_work = job->tray == TRAY_QUEUED || job->tray == TRAY_RUNNING;
        if (has_work && !would_leave_gap(job, &left->line) &&
            remainder_subtract_line(left, &job->line))
            cover.job = job->id;
    }
    return cover;
}

void cover_by_results(const struct job *job, struct remainder *left, struct cover *cover)
{
    if (job->is_local) /* the servers would be left with a gap */
        return;
    for (size_t i = 0; i < json_array_size(job->results); i++)
        if (remainder_subtract_result(left, json_array_get(job->results, i)))
            *cover = (struct cover){job->id, true};
}

struct cover queue_subtract(const struct queue *queue, struct remainder *left)
{
    struct cover cover = queue_subtract_waiting(queue, left);
    const struct job *job = queue_all_of_number(queue, left->line.exponent);
    for (; job; job = TAILQ_NEXT(job, number_link))
        cover_by_results(job, left, &cover);
    return cover;
}

int cover_refuse(struct cover cover, const struct workline *line, struct error *err)
{
    const struct text work = workline_describe(line);
    if (cover.is_done)
        return error_set(err, ERROR_INPUT,
                         "%s is done already, by job %" PRIu64 "; `add --again` repeats it",
                         work.chars, cover.job);
    return error_set(err, ERROR_INPUT, "%s is in the queue already, as job %" PRIu64, work.chars,
                     cover.job);
}

int queue_check_room(const struct queue *queue, const struct workline *line, struct error *err)
{
    if (!work_kind_for(line, err))
        return -1;
    if (queue->waiting_count + queue->adding_count >= QUEUE_MAX)
        return error_set(err, ERROR_INPUT, "the queue is full: it holds %d jobs", QUEUE_MAX);
    return 0;
}

int queue_check(const struct queue *queue, const struct workline *line, struct error *err)
{
    if (queue_check_room(queue, line, err) < 0)
        return -1;
    struct remainder left = remainder_of(line);
    struct cover cover = queue_subtract_waiting(queue, &left);
    if (left.covered == COVERS_ALL)
        return cover_refuse(cover, line, err);
    return 0;
}
