#include "daemon/cards/supervise.h"

#include <math.h>

#include "base/log.h"
#include "daemon/cards/blame.h"
#include "daemon/cards/gather.h"
#include "daemon/cards/turns.h"

static const double close_seconds = 2;

/* The wait before a failed card is tried again doubles, up to this many retry intervals. */
static const double longest_wait = 60;

static void set_aside(struct cards *cards, struct gpu *gpu, const struct error *err)
{
    if (gpu->state == GPU_FAILED)
        return;
    double wait = cards->config->retry_seconds * fmin(exp2(gpu->failures_in_a_row), longest_wait);
    if (gpu->state != GPU_PAUSED)
        gpu->state = GPU_FAILED;
    gpu->failure = *err;
    gpu->failures++;
    gpu->failures_ever++;
    gpu->failed_at = loop_now(cards->loop);
    gpu->retry_at = loop_now(cards->loop) + wait;
    log_error("gpu %u: set aside: %s\n  Its work is safe. It will be tried again in %s.",
              gpu->device.number, err->text, text_duration(wait).chars);
    if (gpu->failures_in_a_row++ == 0)
        event_of_gpu(cards->events, HOOK_GPU_FAILED, &gpu->device, err->text);
}

static void release_all(struct cards *cards, struct gpu *gpu)
{
    turns_collect(cards, gpu);
    while (gpu->job_count) {
        struct job *job = gpu->jobs[gpu->job_count - 1];
        cards_cancel(cards, job);
        queue_give_way(cards->queue, job);
    }
    gather_give_up(cards, gpu);
}

/* Stops waiting for the worker, and takes its jobs away. */
static void abandon_worker(struct cards *cards, struct gpu *gpu)
{
    worker_stop(gpu->worker);
    release_all(cards, gpu);
    gpu->stuck[gpu->stuck_count++] = gpu->worker;
    gpu->worker = NULL;
}

static void give_up(struct cards *cards, struct gpu *gpu, struct job *culprit)
{
    struct error err;
    error_set(&err, ERROR_DEVICE, "it hangs: no answer for %s",
              text_duration(loop_now(cards->loop) - gpu->stepped_at).chars);
    abandon_worker(cards, gpu);
    if (culprit && !culprit->results)
        blame_job(cards, gpu, culprit, &err);
    set_aside(cards, gpu, &err);
}

/* A stop is less patient, and hardly waits for a worker that is only building kernels. */
static bool holds_up_stop(const struct cards *cards, const struct gpu *gpu, bool has_work)
{
    const struct loop *loop = cards->loop;
    if (!loop->stopping)
        return false;
    if (has_work)
        return loop_now(loop) > gpu->stepped_at + GPU_SAVE_SECONDS;
    return loop_now(loop) > fmax(gpu->stepped_at, loop->stopped_at) + close_seconds;
}

static void watch_worker(struct cards *cards, struct gpu *gpu)
{
    turns_collect(cards, gpu);
    turns_follow(cards, gpu);

    struct worker_view view;
    worker_look(gpu->worker, &view);
    if (!view.call || view.call != gpu->oldest_call) {
        gpu->oldest_call = view.call;
        gpu->stepped_at = loop_now(cards->loop);
    }
    if (view.failed && !gpu->worker_stopping) {
        gpu->worker_stopping = true;
        set_aside(cards, gpu, &view.err);
    }
    if (view.phase == WORKER_ENDED) {
        release_all(cards, gpu);
        worker_free(gpu->worker);
        gpu->worker = NULL;
    } else if (loop_now(cards->loop) - gpu->stepped_at > cards->config->hang_seconds) {
        give_up(cards, gpu, view.in_call);
    } else if (holds_up_stop(cards, gpu, view.has_work)) {
        if (view.has_work)
            log_error("gpu %u: no answer; its last checkpoint stands", gpu->device.number);
        abandon_worker(cards, gpu);
    } else if (view.phase == WORKER_WORKING && !gpu->worker_stopping && gpu->state != GPU_READY) {
        if (gpu->failures_in_a_row)
            log_notice("gpu %u: back at work", gpu->device.number);
        gpu->state = GPU_READY;
    }
}

static void reap_stuck(struct gpu *gpu)
{
    for (size_t i = gpu->stuck_count; i-- > 0;) {
        struct worker_view view;
        worker_look(gpu->stuck[i], &view);
        if (view.phase == WORKER_ENDED) {
            worker_free(gpu->stuck[i]);
            gpu->stuck[i] = gpu->stuck[--gpu->stuck_count];
        }
    }
}

static void start_worker(struct cards *cards, struct gpu *gpu)
{
    struct worker_setup setup = {gpu->device, gpu->failed_at > 0, cards->config->cache_dir,
                                 cards->queue->state, cards->loop};
    struct error err;
    gpu->worker_stopping = false;
    gpu->stepped_at = loop_now(cards->loop);
    if (gpu->stuck_count == GPU_STUCK_MAX)
        error_set(&err, ERROR_DEVICE,
                  "%d calls to its driver have never returned; reset the card "
                  "or reboot",
                  GPU_STUCK_MAX);
    else
        gpu->worker = worker_start(&setup, &err);
    if (!gpu->worker)
        set_aside(cards, gpu, &err);
}

static void stop_worker(struct gpu *gpu)
{
    if (gpu->worker)
        worker_stop(gpu->worker);
    gpu->worker_stopping = true;
}

/* Without a reading, a card goes back to work. */
static void watch_heat(const struct cards *cards, struct gpu *gpu)
{
    const double now = loop_now(cards->loop), limit = gpu->config->rest_celsius;
    const double celsius = gpu->readings.celsius;
    if (limit > 0 && celsius >= limit) {
        gpu->is_cooling = true;
        gpu->too_hot_at = now;
    }
    const bool is_warm = celsius > limit - GPU_COOLING_DEGREES;
    if (limit == 0 || (!is_warm && now >= gpu->too_hot_at + cards->config->retry_seconds))
        gpu->is_cooling = false;
}

static bool needs_rest(const struct gpu *gpu)
{
    if (gpu->is_cooling)
        return true;
    return !hours_include(&gpu->config->hours, time_of_day(time(NULL)));
}

static void follow_rests(struct cards *cards, struct gpu *gpu)
{
    watch_heat(cards, gpu);
    const bool rests = needs_rest(gpu);
    if (rests && (gpu->state == GPU_STARTING || gpu->state == GPU_READY)) {
        if (gpu->is_cooling)
            log_notice("gpu %u: resting, as it has reached %.0f C", gpu->device.number,
                       gpu->config->rest_celsius);
        else
            log_notice("gpu %u: resting until its hours begin", gpu->device.number);
        gpu->state = GPU_RESTING;
        stop_worker(gpu);
    } else if (!rests && gpu->state == GPU_RESTING) {
        log_notice("gpu %u: its rest is over", gpu->device.number);
        gpu->state = GPU_STARTING;
    }
}

void gpu_update(struct cards *cards, struct gpu *gpu)
{
    reap_stuck(gpu);
    if (!gpu_is_idle(gpu))
        gpu->occupied_at = loop_now(cards->loop);
    if (cards->loop->stopping)
        stop_worker(gpu);
    if (gpu->worker)
        watch_worker(cards, gpu);
    if (cards->loop->stopping)
        return;
    if (gpu->state == GPU_FAILED && !gpu->worker && loop_now(cards->loop) >= gpu->retry_at)
        gpu->state = GPU_STARTING;
    follow_rests(cards, gpu);
    if (gpu->state == GPU_STARTING && !gpu->worker)
        start_worker(cards, gpu);
}

void gpu_pause(struct cards *cards, struct gpu *gpu)
{
    if (gpu->state != GPU_PAUSED)
        log_notice("gpu %u: pausing", gpu->device.number);
    gpu->state = GPU_PAUSED;
    stop_worker(gpu);
    loop_changed(cards->loop);
}

void gpu_resume(struct cards *cards, struct gpu *gpu)
{
    if (gpu->state == GPU_PAUSED || gpu->state == GPU_FAILED) {
        log_notice("gpu %u: resuming", gpu->device.number);
        gpu->state = GPU_STARTING;
        gpu->failures_in_a_row = 0;
    }
    loop_changed(cards->loop);
}
