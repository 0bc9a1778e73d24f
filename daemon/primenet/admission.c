#include "daemon/primenet/admission.h"

#include <inttypes.h>

#include "daemon/primenet/preference.h"

bool admission_can_judge(const struct primenet *client)
{
    return queue_is_all_in_memory(client->queue) && client->cards->disk->measured;
}

static bool can_stand_for(const struct job *job, const struct workline *line)
{
    if (job_is_assigned(job) || job->is_local || !job_is_waiting(job) ||
        job->line.type != line->type)
        return false;
    return coverage_by_line(&job->line, line) == COVERS_ALL;
}

struct job *admission_find_twin(const struct primenet *client, const struct workline *line)
{
    struct job *job = queue_first_of_number(client->queue, line->exponent);
    while (job && !can_stand_for(job, line))
        job = queue_next_of_number(job);
    return job;
}

static int check(const struct primenet *client, struct arrival *arrival)
{
    struct error *err = &arrival->why_not;
    if (client->scheduler->leaving)
        return error_set(err, ERROR_INPUT, "this computer is leaving");
    if (queue_check_room(client->queue, &arrival->line, err) < 0)
        return -1;
    return preference_check_line(client->cards, &arrival->line, arrival->proof_power, err);
}

size_t admission_make_jobs(const struct lane *lane, const struct past *past,
                           struct arrival *arrival, struct job *jobs[ADMISSION_JOBS_MAX])
{
    arrival->outcome = ARRIVAL_UNUSABLE;
    if (check(lane->client, arrival) < 0)
        return 0;

    uint64_t finder = past_unsent_factor(past, &arrival->line);
    if (finder) {
        arrival->outcome = ARRIVAL_REPEATS_WORK;
        error_set(&arrival->why_not, ERROR_INPUT,
                  "job %" PRIu64 " has a factor of it that PrimeNet lacks", finder);
        return 0;
    }

    struct remainder left = remainder_of(&arrival->line);
    struct cover cover = past_subtract(past, &left);
    struct workline lines[REMAINDER_LINES_MAX];
    size_t count = remainder_lines(&left, lines);
    if (!count) {
        arrival->outcome = ARRIVAL_REPEATS_WORK;
        error_set(&arrival->why_not, ERROR_INPUT, "%s repeats the work of job %" PRIu64,
                  workline_describe(&arrival->line).chars, cover.job);
        return 0;
    }

    arrival->outcome = ARRIVAL_TAKEN;
    if (!work_kind_of(arrival->line.type)->is_urgent)
        lane->client->cards->gpus[lane->worker].last_fetched = arrival->line;
    for (size_t i = 0; i < count; i++) {
        jobs[i] = job_new(&lines[i]);
        jobs[i]->gpu = (int)lane->worker;
        jobs[i]->held = work_kind_of(lines[i].type)->needs_start_value;
        jobs[i]->proof_power = arrival->proof_power;
        if (arrival->preference)
            jobs[i]->notes = json_pack("{ss}", "preference", arrival->preference->name);
    }
    return count;
}
