#include "daemon/cards/gpu.h"

#include <math.h>

bool gpu_is_idle(const struct gpu *gpu)
{
    return gpu->state == GPU_READY && !gpu->job_count;
}

struct job *gpu_current_job(const struct gpu *gpu)
{
    struct job *on_cpu = NULL;
    for (size_t i = 0; i < gpu->job_count; i++) {
        struct job *job = gpu->jobs[i];
        if (job->begun && !job->on_cpu)
            return job;
        if (job->begun)
            on_cpu = job;
    }
    return on_cpu;
}

double gpu_estimate(const struct gpu *gpu, const struct workline *line)
{
    return speeds_estimate(&gpu->speeds, line);
}

double gpu_seconds_left(const struct gpu *gpu, const struct job *job)
{
    const struct work_progress *progress = job->progress;
    if (progress && job->runner == gpu && progress->seconds_left > 0)
        return progress->seconds_left;
    const double done = progress ? fmin(progress->fraction, 1) : 0;
    return gpu_estimate(gpu, &job->line) * (1 - done);
}
