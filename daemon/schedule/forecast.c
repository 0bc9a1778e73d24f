#include "daemon/schedule/forecast.h"

#include <math.h>

/* The GPU that it was fetched for, or else the one that is free first; -1 if none will take it. */
static int likely_gpu(const struct cards *cards, const struct job *job, const double *busy)
{
    if (job->objection)
        return -1;
    int best = -1;
    for (int i = 0; i < (int)cards->count; i++) {
        const struct gpu *gpu = &cards->gpus[i];
        if (gpu->state > GPU_RESTING || !cards_allow(cards, gpu, job))
            continue;
        if (i == job->gpu)
            return i;
        best = best < 0 || busy[i] < busy[best] ? i : best;
    }
    return best;
}

/* When the job ends if it begins so many seconds after `now`, a time of day. */
static double end_of(const struct gpu *gpu, const struct job *job, double now, double start)
{
    const double then = fmod(now + start, 86400);
    return start + hours_stretch(&gpu->config->hours, then, gpu_seconds_left(gpu, job));
}

void forecast_queue(struct cards *cards, double busy_seconds[DEVICES_MAX])
{
    const double now = time_of_day(time(NULL));
    for (size_t i = 0; i < DEVICES_MAX; i++) {
        const struct gpu *gpu = &cards->gpus[i];
        busy_seconds[i] = 0;
        for (size_t j = 0; j < gpu->job_count; j++) {
            struct job *job = gpu->jobs[j];
            if (job->on_cpu)
                job->seconds_to_finish = gpu_seconds_left(gpu, job);
            else
                job->seconds_to_finish = busy_seconds[i] = end_of(gpu, job, now, busy_seconds[i]);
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
            job->seconds_to_finish = busy_seconds[i] =
                end_of(&cards->gpus[i], job, now, busy_seconds[i]);
    }
}
