#include "daemon/cards/gpu.h"

#include <math.h>

bool gpu_is_idle(const struct gpu *gpu)
{
    return gpu->state == GPU_READY && !gpu->job_count;
}

bool gpu_has_company(const struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->job_count; i++)
        if (gpu->jobs[i]->purpose != TURN_ALONE && !gpu->jobs[i]->on_cpu)
            return true;
    return false;
}

size_t gpu_seats(const struct gpu *gpu, const struct workline *line)
{
    if (!work_can_share_card(line))
        return 1;
    if (gpu->config->tests_at_once != TESTS_AT_ONCE_AUTO)
        return (size_t)gpu->config->tests_at_once;
    const struct seating *known = seatings_find(&gpu->seatings, line->exponent);
    return known ? known->seats : 1;
}

bool gpu_job_is_alone(const struct job *job)
{
    return !job->on_cpu && (job->purpose == TURN_ALONE || job->wants_card_alone);
}

size_t gpu_working_jobs(const struct gpu *gpu, struct job *working[GPU_JOBS_MAX])
{
    size_t count = 0;
    for (size_t i = 0; i < gpu->job_count; i++) {
        struct job *job = gpu->jobs[i];
        if (!job->begun || job->on_cpu)
            continue;
        if (gpu_job_is_alone(job)) {
            working[0] = job;
            return 1;
        }
        working[count++] = job;
    }
    return count;
}

struct job *gpu_current_job(const struct gpu *gpu)
{
    struct job *working[GPU_JOBS_MAX];
    if (gpu_working_jobs(gpu, working))
        return working[0];
    for (size_t i = gpu->job_count; i-- > 0;)
        if (gpu->jobs[i]->begun)
            return gpu->jobs[i];
    return NULL;
}

double gpu_estimate(const struct gpu *gpu, const struct workline *line)
{
    const bool in_company = gpu->job_count > 1 && gpu->jobs[1]->purpose == TURN_IN_COMPANY;
    return speeds_estimate(&gpu->speeds, line, in_company ? SPEED_IN_COMPANY : SPEED_ALONE);
}

double gpu_seconds_left(const struct gpu *gpu, const struct job *job)
{
    const struct work_progress *progress = job->progress;
    if (progress && job->runner == gpu && progress->seconds_left > 0)
        return progress->seconds_left;
    return gpu_estimate(gpu, &job->line) * (1 - job_fraction(job));
}

double gpu_load(const struct gpu *gpu)
{
    double seconds = 0;
    for (size_t i = 0; i < gpu->job_count; i++)
        if (!gpu->jobs[i]->on_cpu)
            seconds += gpu_seconds_left(gpu, gpu->jobs[i]) + GPU_MOMENT_SECONDS;
    return seconds;
}

double gpu_seconds_to_end(const struct gpu *gpu, const struct job *job)
{
    const double seconds = gpu_seconds_left(gpu, job);
    return job->share > 0 ? seconds / job->share : seconds;
}
