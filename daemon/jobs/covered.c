#include "daemon/jobs/covered.h"

#include <inttypes.h>

#include "base/field.h"
#include "daemon/jobs/results.h"

/* Such an assignment would close with a gap if it left a level to work that is not sent. */
static bool must_send_each_level(const struct workline *line)
{
    return kind_of(line->type)->has_levels && *line->assignment_id;
}

/* How many of its results, from the first, the server has or is about to get. */
static size_t count_deliverable(const struct job *job)
{
    bool is_refused = job->tray == TRAY_REFUSED || *field_text(job->notes, "refusal");
    if (is_refused || job_is_offline(job))
        return job->accepted;
    return json_array_size(job->results);
}

struct cover queue_subtract_waiting(const struct queue *queue, struct remainder *left)
{
    struct cover cover = {0};
    const struct job *job = queue_all_of_number(queue, left->line.exponent);
    for (; job; job = TAILQ_NEXT(job, number_link)) {
        bool has_work = job->tray == TRAY_QUEUED || job->tray == TRAY_RUNNING;
        bool would_leave_gap = job->is_local && must_send_each_level(&left->line);
        if (has_work && !would_leave_gap && remainder_subtract_line(left, &job->line))
            cover.job = job->id;
    }
    return cover;
}

void cover_by_results(const struct job *job, struct remainder *left, struct cover *cover)
{
    if (job->is_local) /* the servers would be left with a gap */
        return;
    size_t count = json_array_size(job->results);
    if (must_send_each_level(&left->line))
        count = count_deliverable(job);
    for (size_t i = 0; i < count; i++)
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
