#include "daemon/jobs/consequences.h"

#include <inttypes.h>

#include "base/log.h"

void consequences_end(struct queue *queue, struct job *job, const struct job *finder,
                      const json_t *result)
{
    if (job == finder || !job_is_waiting(job))
        return;
    if (!coverage_result_ends(result, &job->line, queue->config->tf_continue))
        return;
    log_notice("%s: ended, as job %" PRIu64 " has a factor", workline_describe(&job->line).chars,
               finder->id);
    queue_abandon(queue, job, NULL, NULL);
}

/* Random curves would come upon the factor again, and stop at it. A job that has a factor of its
 * own is about to end, and its result stands. */
static void tell_of_factor(struct queue *queue, struct job *job, const json_t *result)
{
    struct workline line = job->line;
    if (!kind_of(line.type)->is_random || line.sigma)
        return;
    if (!job_is_waiting(job) || findings_hold_any_factor(&job->findings))
        return;
    if (result_add_factors_to(&line, result))
        queue_set_line(queue, job, &line, NULL, NULL);
}

static void follow_factor(struct queue *queue, const struct job *finder, const json_t *result)
{
    struct job *job = queue_first_of_number(queue, finder->line.exponent);
    for (; job; job = queue_next_of_number(job)) {
        consequences_end(queue, job, finder, result);
        if (job != finder)
            tell_of_factor(queue, job, result);
    }
}

static void send_ahead(struct queue *queue, struct job *job)
{
    if (!job_is_waiting(job) || job->forerunner)
        return;
    job->forerunner = job_forward_findings(job);
    if (!job->forerunner)
        return;
    job->forerunner->id = queue_take_id(queue);
    queue_enroll(queue, job->forerunner);
}

void consequences_draw(struct queue *queue, struct job *job, const json_t *lines)
{
    send_ahead(queue, job);
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (json_object_get(json_array_get(lines, i), "factors"))
            follow_factor(queue, job, json_array_get(lines, i));
}

bool consequences_may_end(const struct config *config, const struct job *finder,
                          const struct job *job)
{
    if (finder->line.exponent != job->line.exponent)
        return false;
    /* Curves on one number are meant to run side by side. */
    if (kind_of(finder->line.type)->is_random && job->line.type == finder->line.type)
        return false;
    bool seeks_factors =
        kind_of(finder->line.type)->outcome == OUTCOME_FACTORS || finder->line.tests_saved > 0;
    return seeks_factors && coverage_ends_with_factor(&job->line, config->tf_continue);
}
