#include "daemon/primenet/admission.h"

#include "daemon/primenet/preference.h"

bool admission_can_judge(const struct primenet *client)
{
    return client_sees_all_jobs(client) && client->cards->disk->measured;
}

struct job *admission_find_twin(const struct primenet *client, const struct workline *line)
{
    struct job *job = queue_first_of_number(client->queue, line->exponent);
    for (; job; job = queue_next_of_number(job))
        if (!*job->line.assignment_id && job_is_waiting(job) && !job->objection &&
            coverage_by_line(&job->line, line) == COVERS_ALL)
            return job;
    return NULL;
}

size_t admission_make_jobs(const struct lane *lane, const struct workline *line, int proof_power,
                           struct job *jobs[ADMISSION_JOBS_MAX], struct error *why_not)
{
    const struct primenet *client = lane->client;
    if (client->scheduler->leaving) {
        error_set(why_not, ERROR_INPUT, "this computer is leaving");
        return 0;
    }
    if (queue_check_room(client->queue, line, why_not) < 0 ||
        preference_check_line(client->cards, line, proof_power, why_not) < 0)
        return 0;

    struct remainder left = remainder_of(line);
    queue_subtract(client->queue, &left);
    struct workline lines[REMAINDER_LINES_MAX];
    size_t count = remainder_lines(&left, lines);
    if (!count)
        error_set(why_not, ERROR_INPUT, "%s is queued or done already",
                  workline_describe(line).chars);
    for (size_t i = 0; i < count; i++) {
        jobs[i] = job_new(&lines[i]);
        jobs[i]->gpu = (int)lane->worker;
        jobs[i]->held = line->type == WORK_CERT;
        jobs[i]->proof_power = proof_power;
    }
    return count;
}
