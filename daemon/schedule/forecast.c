#include "daemon/schedule/forecast.h"

/* The GPU that it was fetched for, or else the one that is free first; -1 if none will take it. */
static int likely_gpu(const struct cards *cards, const struct job *job, const double *busy)
{
    if (job->objection)
        return -1;
    int best = -1;
    for (int i = 0; i < (int)cards->count; i++) {
        const struct gpu *gpu = &cards->gpus[i];
        if (gpu->state > GPU_READY || !cards_allow(cards, gpu, job))
            continue;
        if (i == job->gpu)
            return i;
        best = best < 0 || busy[i] < busy[best] ? i : best;
    }
    return best;
}

void forecast_queue(struct cards *cards, double busy_seconds[DEVICES_MAX])
{
    for (size_t i = 0; i < DEVICES_MAX; i++) {
        const struct gpu *gpu = &cards->gpus[i];
        busy_seconds[i] = 0;
        for (size_t j = 0; j < gpu->job_count; j++) {
            struct job *job = gpu->jobs[j];
            double left = gpu_seconds_left(gpu, job);
            job->seconds_to_finish = job->on_cpu ? left : (busy_seconds[i] += left);
        }
    }
    for (struct job *job = TAILQ_FIRST(&cards->queue->waiting); job; job = TAILQ_NEXT(job, link)) {
        if (job->runner)
            continue;
        int i = likely_gpu(cards, job, busy_seconds);
        if (job->tray == TRAY_FINISHED)
            job->seconds_to_finish = 0;
        else if (i < 0)
            job->seconds_to_finish = -1;
        else
            job->seconds_to_finish = busy_seconds[i] += gpu_seconds_left(&cards->gpus[i], job);
    }
}
