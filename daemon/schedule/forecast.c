#include "daemon/schedule/forecast.h"

#include <math.h>

/* Whether it is at work, or will be at a time that nobody has to choose. */
static bool will_work(const struct gpu *gpu)
{
    return gpu->state <= GPU_RESTING || (gpu->state == GPU_PAUSED && gpu->resume_at > 0);
}

/* The GPU that it was fetched for, or else the one that is free first; -1 if none will take it. */
static int likely_gpu(const struct cards *cards, const struct job *job, const double *busy)
{
    if (job->objection)
        return -1;
    int best = -1;
    for (int i = 0; i < (int)cards->count; i++) {
        const struct gpu *gpu = &cards->gpus[i];
        if (!will_work(gpu) || !cards_allow(cards, gpu, job))
            continue;
        if (i == job->gpu && gpu->state != GPU_PAUSED)
            return i;
        if (best < 0 || busy[i] < busy[best])
            best = i;
    }
    return best;
}

/* When the job ends if it begins so many seconds after `now`, a time of day. */
static double end_of(const struct gpu *gpu, const struct job *job, double now, double start)
{
    const double then = fmod(now + start, 86400);
    return start + hours_stretch(&gpu->config->hours, then, gpu_seconds_left(gpu, job));
}

static bool has_own_pace(const struct job *job)
{
    return job->begun && job->progress && job->progress->seconds_left > 0;
}

static bool is_member(const struct job *job)
{
    return job->purpose == TURN_IN_COMPANY && !job->on_cpu;
}

static bool is_measured(const struct gpu *gpu, const struct job *job)
{
    bool tells_its_own = job->runner && job->progress && job->progress->seconds_left > 0;
    return tells_its_own || speeds_know(&gpu->speeds, &job->line);
}

struct forecast {
    const struct cards *cards;
    double now;
    double *busy_seconds;
    bool is_guess[DEVICES_MAX];
};

static void book(struct forecast *forecast, size_t index, struct job *job)
{
    const struct gpu *gpu = &forecast->cards->gpus[index];
    job->likely_gpu = gpu;
    job->is_measured = is_measured(gpu, job);
    if (job->on_cpu) {
        job->seconds_to_finish = gpu_seconds_left(gpu, job);
        return;
    }
    job->seconds_to_finish = end_of(gpu, job, forecast->now, forecast->busy_seconds[index]);
    job->is_guess = forecast->is_guess[index] || !job->is_measured;
    forecast->busy_seconds[index] = job->seconds_to_finish;
    forecast->is_guess[index] = job->is_guess;
}

/* With no pace of its own yet, it is taken to get an equal share of the card. */
static double seconds_in_company(const struct gpu *gpu, const struct job *job, size_t members)
{
    if (has_own_pace(job))
        return gpu_seconds_to_end(gpu, job);
    return gpu_seconds_left(gpu, job) * (double)members;
}

/* A job in company stands still for those that run alone, and then ends by its own pace, unless the
 * card runs out of other work before then. */
static void book_company(const struct forecast *forecast, size_t index)
{
    const struct gpu *gpu = &forecast->cards->gpus[index];
    size_t members = 0;
    double standstill = 0;
    for (size_t i = 0; i < gpu->job_count; i++) {
        const struct job *job = gpu->jobs[i];
        members += is_member(job);
        if (job->purpose == TURN_ALONE && !job->on_cpu)
            standstill += gpu_seconds_left(gpu, job);
    }
    for (size_t i = 0; i < gpu->job_count; i++) {
        struct job *job = gpu->jobs[i];
        if (!is_member(job))
            continue;
        const double seconds = standstill + seconds_in_company(gpu, job, members);
        job->seconds_to_finish = fmin(hours_stretch(&gpu->config->hours, forecast->now, seconds),
                                      forecast->busy_seconds[index]);
        if (has_own_pace(job))
            job->is_guess = false;
    }
}

void forecast_queue(struct cards *cards, double busy_seconds[DEVICES_MAX])
{
    struct forecast forecast = {cards, time_of_day(time(NULL)), busy_seconds};
    for (size_t i = 0; i < DEVICES_MAX; i++) {
        busy_seconds[i] = fmax(cards->gpus[i].resume_at - loop_now(cards->loop), 0);
        for (size_t j = 0; j < cards->gpus[i].job_count; j++)
            book(&forecast, i, cards->gpus[i].jobs[j]);
    }
    struct job *job;
    TAILQ_FOREACH (job, &cards->queue->waiting, link) {
        if (job->runner)
            continue;
        job->likely_gpu = NULL;
        job->is_guess = false;
        int index = likely_gpu(cards, job, busy_seconds);
        if (job->tray == TRAY_FINISHED)
            job->seconds_to_finish = 0;
        else if (index < 0)
            job->seconds_to_finish = -1;
        else
            book(&forecast, (size_t)index, job);
    }
    for (size_t i = 0; i < cards->count; i++)
        book_company(&forecast, i);
}
