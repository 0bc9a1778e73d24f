#include "daemon/cards/gpu.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/report/events.h"
#include "daemon/report/notices.h"
#include "daemon/schedule/scheduler.h"
#include "gpu/number/factors.h"

static const double first_log_seconds = 10, close_seconds = 2;

/* Before this, a job's own estimate is mostly the cost of starting. */
static const double settling_seconds = 2;

/* A turn this long shows that neither the job nor the card fails every time. */
static const double sound_turn_seconds = 1800;

/* The wait before a failed card is tried again doubles, up to this many retry intervals. */
static const double longest_rest = 60;

/* A job ends on the CPU with a GCD or a Jacobi symbol, which may take this many times the usual. */
static const double cpu_patience = 20;

/* Beyond what two exponents of about one size, or a warm day, would explain. */
static const double notable_slowdown = 1.2;

uint64_t gpu_bit(const struct daemon *daemon, const struct gpu *gpu)
{
    return UINT64_C(1) << (gpu - daemon->gpus);
}

struct job *gpu_current_job(const struct gpu *gpu)
{
    struct job *on_cpu = NULL;
    for (size_t i = 0; i < gpu->job_count; i++) {
        if (gpu->jobs[i]->begun && !gpu->jobs[i]->on_cpu)
            return gpu->jobs[i];
        on_cpu = gpu->jobs[i]->begun ? gpu->jobs[i] : on_cpu;
    }
    return on_cpu;
}

static void take_view(struct gpu *gpu, struct job *job, const struct ticket_view *view)
{
    job->begun = view->begun;
    job->on_cpu = view->on_cpu;
    if (!*view->progress.stage)
        return;
    /* The errors that a job came with were another turn's. */
    unsigned errors =
        result_error_total(&view->progress.errors) - result_error_total(&view->first_errors);
    if (errors > job->errors_counted && errors <= result_error_total(&view->progress.errors)) {
        gpu->errors += errors - job->errors_counted;
        job->errors_counted = errors;
    }
    if (!job->progress)
        job->progress = memory_new(1, sizeof *job->progress);
    *job->progress = view->progress;
}

/* The comparison waits for a checkpoint interval of work, in which the kernels are tuned again. */
static void compare_drivers(struct daemon *daemon, struct gpu *gpu, const struct workline *line,
                            double turn_seconds)
{
    double slowdown = speeds_slowdown(&gpu->speeds, &gpu->old_driver_speeds, line);
    if (slowdown == 0 || gpu->busy_seconds + turn_seconds < daemon->config.checkpoint_seconds)
        return;
    gpu->old_driver_speeds = (struct speeds){0};
    const struct text finding =
        text_printf("takes %.2f times as long as with the driver before", slowdown);
    if (slowdown > notable_slowdown)
        notice_set(daemon, text_printf("driver-%u", gpu->device.number).chars,
                   "With driver %s, work on GPU %u %s.", gpu->device.info.driver,
                   gpu->device.number, finding.chars);
    else
        log_notice("gpu %u: its work %s", gpu->device.number, finding.chars);
}

static void finish(struct daemon *daemon, struct gpu *gpu, struct job *job,
                   const struct ticket *ticket)
{
    const struct config *config = &daemon->config;
    bool ended_early = false;
    job->finished = time(NULL);
    job->results = json_array();
    for (const struct result *result = ticket->results;
         result < ticket->results + ticket->result_count; result++) {
        json_array_append_new(job->results, result_to_json(result, &job->line, config->user,
                                                           config->computer, job->finished));
        job->has_proof |= result->proof_power > 0;
        ended_early |= *result->factors != '\0';
    }
    if (ticket->first_fraction < 0.01 && !ended_early) {
        speeds_learn(&gpu->speeds, &job->line, ticket->seconds);
        compare_drivers(daemon, gpu, &job->line, 0);
    }
    gpu->failures_in_a_row = 0;
    queue_move(daemon, job, PLACE_FINISHED);
}

static void collect(struct daemon *daemon, struct gpu *gpu)
{
    for (struct ticket *ticket; (ticket = worker_collect(gpu->worker)); free(ticket)) {
        struct job *job = ticket->job;
        gpu->busy_seconds += ticket->seconds;
        if (!job)
            continue;
        take_view(gpu, job, &ticket->view);
        if (ticket->seconds > sound_turn_seconds) {
            job->failed_once = 0;
            gpu->failures_in_a_row = 0;
        }
        if (ticket->outcome == TICKET_DONE)
            finish(daemon, gpu, job, ticket);
        scheduler_release(daemon, job);
        if (ticket->outcome == TICKET_FAILED)
            scheduler_blame(daemon, gpu, job, &ticket->err);
    }
}

static void set_aside(struct daemon *daemon, struct gpu *gpu, const struct error *err)
{
    if (gpu->state == GPU_FAILED)
        return;
    double rest = daemon->config.retry_seconds * fmin(exp2(gpu->failures_in_a_row), longest_rest);
    if (gpu->state != GPU_PAUSED)
        gpu->state = GPU_FAILED;
    gpu->failure = *err;
    gpu->failures++;
    gpu->failed_at = daemon->now;
    gpu->retry_at = daemon->now + rest;
    log_error("gpu %u: set aside: %s\n  Its work is safe. It will be tried again in %s.",
              gpu->device.number, err->text, text_duration(rest).chars);
    if (gpu->failures_in_a_row++ == 0)
        event_gpu_failed(daemon, gpu);
}

static void release_all(struct daemon *daemon, struct gpu *gpu)
{
    collect(daemon, gpu);
    while (gpu->job_count)
        scheduler_cancel(daemon, gpu->jobs[gpu->job_count - 1]);
}

/* Stops waiting for the worker, and takes its jobs away. */
static void abandon_worker(struct daemon *daemon, struct gpu *gpu)
{
    worker_stop(gpu->worker);
    release_all(daemon, gpu);
    gpu->stuck[gpu->stuck_count++] = gpu->worker;
    gpu->worker = NULL;
}

static void give_up(struct daemon *daemon, struct gpu *gpu, struct job *culprit)
{
    struct error err;
    error_set(&err, ERROR_DEVICE, "it hangs: no answer for %s",
              text_duration(daemon->now - gpu->stepped_at).chars);
    abandon_worker(daemon, gpu);
    if (culprit && !culprit->results)
        scheduler_blame(daemon, gpu, culprit, &err);
    set_aside(daemon, gpu, &err);
}

/* A stop is less patient, and hardly waits for a worker that is only building kernels. */
static bool holds_up_stop(const struct daemon *daemon, const struct gpu *gpu, bool has_work)
{
    double silent =
        daemon->now - (has_work ? gpu->stepped_at : fmax(gpu->stepped_at, daemon->stopped_at));
    return daemon->stopping && silent > (has_work ? GPU_SAVE_SECONDS : close_seconds);
}

static void log_progress(const struct gpu *gpu, const struct job *job)
{
    const struct work_progress *progress = job->progress;
    struct text position = text_printf("%s", progress->stage), residue = {""};
    if (progress->iterations)
        position = text_printf("%s iteration %" PRIu64 "/%" PRIu64, progress->stage,
                               progress->iteration, progress->iterations);
    if (progress->res64_iteration)
        residue = text_printf(", res64 %016" PRIX64 " at %" PRIu64, progress->res64,
                              progress->res64_iteration);
    log_info("gpu %u: %s: %.2f%%, %s%s, %s, ETA %s", gpu->device.number,
             workline_describe(&job->line).chars, 100 * progress->fraction, position.chars,
             residue.chars,
             text_speed(progress->ghz_days_per_day, progress->us_per_iteration,
                        progress->stage2_us_per_prime)
                 .chars,
             progress->seconds_left > 0 ? text_duration(progress->seconds_left).chars : "unknown");
}

static void follow_jobs(struct daemon *daemon, struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->job_count && gpu->jobs[i]->ticket; i++) {
        struct job *job = gpu->jobs[i];
        struct ticket_view view;
        worker_look_at(gpu->worker, job->ticket, &view);
        if (!view.begun)
            break;
        if (!job->begun)
            gpu->next_log = daemon->now + fmin(first_log_seconds, daemon->config.log_seconds);
        if (!job->on_cpu)
            job->cpu_deadline = daemon->now + daemon->config.hang_seconds +
                                cpu_patience * gcd_seconds(job->line.exponent);
        take_view(gpu, job, &view);
        const struct work_progress *at = &view.progress;
        if (view.seconds_working > settling_seconds && at->seconds_left > 0 &&
            at->fraction < 0.95 && !view.on_cpu) {
            speeds_learn(&gpu->speeds, &job->line, at->seconds_left / (1 - at->fraction));
            compare_drivers(daemon, gpu, &job->line, view.seconds_working);
        }
    }
    const struct job *job = gpu_current_job(gpu);
    if (job && job->progress && daemon->now >= gpu->next_log) {
        gpu->next_log = daemon->now + daemon->config.log_seconds;
        log_progress(gpu, job);
    }
}

/* The worker still answers while such a job waits, so this is no fault of the card. */
static void take_back_overdue(struct daemon *daemon, struct gpu *gpu)
{
    for (size_t i = gpu->job_count; i-- > 0;) {
        struct job *job = gpu->jobs[i];
        if (!job->on_cpu || daemon->now <= job->cpu_deadline)
            continue;
        struct error err;
        error_set(&err, ERROR_SYSTEM, "its last step, on the CPU, does not end");
        scheduler_cancel(daemon, job);
        scheduler_blame(daemon, gpu, job, &err);
    }
}

static void watch_worker(struct daemon *daemon, struct gpu *gpu)
{
    collect(daemon, gpu);
    follow_jobs(daemon, gpu);
    take_back_overdue(daemon, gpu);

    struct worker_view view;
    worker_look(gpu->worker, &view);
    if (view.idle || view.steps != gpu->steps) {
        gpu->steps = view.steps;
        gpu->stepped_at = daemon->now;
    }
    if (view.failed && !gpu->worker_stopping) {
        gpu->worker_stopping = true;
        set_aside(daemon, gpu, &view.err);
    }
    if (view.phase == WORKER_ENDED) {
        release_all(daemon, gpu);
        worker_free(gpu->worker);
        gpu->worker = NULL;
    } else if (daemon->now - gpu->stepped_at > daemon->config.hang_seconds) {
        give_up(daemon, gpu, view.in_call);
    } else if (holds_up_stop(daemon, gpu, view.has_work)) {
        if (view.has_work)
            log_error("gpu %u: no answer; its last checkpoint stands", gpu->device.number);
        abandon_worker(daemon, gpu);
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

static void start_worker(struct daemon *daemon, struct gpu *gpu)
{
    struct worker_setup setup = {gpu->device, gpu->failures > 0, daemon->config.cache_dir,
                                 daemon->state, &daemon->wake};
    struct error err;
    gpu->state = GPU_STARTING;
    gpu->worker_stopping = false;
    gpu->stepped_at = daemon->now;
    if (gpu->stuck_count == GPU_STUCK_MAX)
        error_set(&err, ERROR_DEVICE,
                  "%d calls to its driver have never returned; reset the card "
                  "or reboot",
                  GPU_STUCK_MAX);
    else
        gpu->worker = worker_start(&setup, &err);
    if (!gpu->worker)
        set_aside(daemon, gpu, &err);
}

static void stop_worker(struct gpu *gpu)
{
    if (gpu->worker)
        worker_stop(gpu->worker);
    gpu->worker_stopping = true;
}

void gpu_update(struct daemon *daemon, struct gpu *gpu)
{
    reap_stuck(gpu);
    if (daemon->stopping)
        stop_worker(gpu);
    if (gpu->worker)
        watch_worker(daemon, gpu);
    bool due =
        gpu->state == GPU_STARTING || (gpu->state == GPU_FAILED && daemon->now >= gpu->retry_at);
    if (!gpu->worker && due && !daemon->stopping)
        start_worker(daemon, gpu);
}

void gpu_pause(struct daemon *daemon, struct gpu *gpu)
{
    if (gpu->state != GPU_PAUSED)
        log_notice("gpu %u: pausing", gpu->device.number);
    gpu->state = GPU_PAUSED;
    stop_worker(gpu);
    daemon_changed(daemon);
}

void gpu_resume(struct daemon *daemon, struct gpu *gpu)
{
    if (gpu->state == GPU_PAUSED || gpu->state == GPU_FAILED) {
        log_notice("gpu %u: resuming", gpu->device.number);
        gpu->state = GPU_STARTING;
        gpu->failures_in_a_row = 0;
    }
    daemon_changed(daemon);
}
