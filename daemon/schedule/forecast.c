/* When each job will end, if the scheduler goes on as it does now. */
#include <math.h>

#include "daemon/schedule/scheduler.h"

double scheduler_estimate(const struct gpu *gpu, const struct workline *line)
{
    return speeds_estimate(&gpu->speeds, line);
}

double scheduler_seconds_left(const struct gpu *gpu, const struct job *job)
{
    const struct work_progress *progress = job->progress;
    if (progress && job->runner == gpu && progress->seconds_left > 0)
        return progress->seconds_left;
    return scheduler_estimate(gpu, &job->line) * (progress ? fmax(1 - progress->fraction, 0) : 1);
}

/* The GPU that it was fetched for, or else the one that is free first; -1 if none will take it. */
static int likely_gpu(const struct daemon *daemon, const struct job *job, const double *busy)
{
    int best = -1;
    for (int i = 0; i < (int)daemon->gpu_count; i++) {
        const struct gpu *gpu = &daemon->gpus[i];
        if (gpu->state > GPU_READY || !scheduler_allows(daemon, gpu, job))
            continue;
        if (i == job->gpu)
            return i;
        best = best < 0 || busy[i] < busy[best] ? i : best;
    }
    return best;
}

void scheduler_forecast(struct daemon *daemon, double busy_seconds[DEVICES_MAX])
{
    for (size_t i = 0; i < DEVICES_MAX; i++) {
        const struct gpu *gpu = &daemon->gpus[i];
        busy_seconds[i] = 0;
        for (size_t j = 0; j < gpu->job_count; j++) {
            struct job *job = gpu->jobs[j];
            double left = scheduler_seconds_left(gpu, job);
            job->seconds_to_finish = job->on_cpu ? left : (busy_seconds[i] += left);
        }
    }
    for (struct job *job = TAILQ_FIRST(&daemon->queue.waiting); job; job = TAILQ_NEXT(job, link)) {
        if (job->runner)
            continue;
        int i = likely_gpu(daemon, job, busy_seconds);
        if (job->place == PLACE_FINISHED)
            job->seconds_to_finish = 0;
        else if (i < 0)
            job->seconds_to_finish = -1;
        else
            job->seconds_to_finish = busy_seconds[i] +=
                scheduler_seconds_left(&daemon->gpus[i], job);
    }
}

uint64_t scheduler_proof_space(const struct daemon *daemon)
{
    return disk_share(daemon);
}
