#include "daemon/schedule/scheduler.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"

/* A worker holds this many seconds of work, so that it never waits for the loop or the disk. Only
 * short jobs are handed over early: a long one can spare the moment, and needs the disk space that
 * the one before it is about to free. */
static const double lookahead_seconds = 2, short_job_seconds = 60;

static const double search_interval = 1;

/* In retry intervals: a card may be short of memory because of another program, for a while. */
static const double memory_grudge = 60, fault_grudge = 1440;

void scheduler_look_again(struct daemon *daemon)
{
    for (size_t i = 0; i < daemon->gpu_count; i++)
        daemon->gpus[i].next_search = 0;
}

bool scheduler_allows(const struct daemon *daemon, const struct gpu *gpu, const struct job *job)
{
    return (gpu->config->kinds >> job->line.type & 1) &&
           (!(job->failed_twice & gpu_bit(daemon, gpu)) || daemon->now >= job->forgiven_at);
}

bool scheduler_is_parked(const struct daemon *daemon, const struct job *job)
{
    for (size_t i = 0; i < daemon->gpu_count; i++)
        if (scheduler_allows(daemon, &daemon->gpus[i], job))
            return false;
    return daemon->gpu_count && !job->runner && job->place != PLACE_FINISHED;
}

void scheduler_release(struct daemon *daemon, struct job *job)
{
    struct gpu *gpu = job->runner;
    size_t kept = 0;
    for (size_t i = 0; i < gpu->job_count; i++)
        if (gpu->jobs[i] != job)
            gpu->jobs[kept++] = gpu->jobs[i];
    gpu->job_count = kept;
    job->runner = NULL;
    job->ticket = NULL;
    job->begun = job->on_cpu = false;
    job->errors_counted = 0;
    gpu->next_search = 0;
    if (!job->results)
        scheduler_look_again(daemon);
}

/* Takes a job back from its GPU, unless the worker has begun it. */
static bool withdraw(struct daemon *daemon, struct job *job)
{
    if (job->ticket && !worker_withdraw(job->runner->worker, job->ticket))
        return false;
    scheduler_release(daemon, job);
    return true;
}

static void withdraw_all(struct daemon *daemon, struct gpu *gpu)
{
    for (size_t i = gpu->job_count; i-- > 0;)
        withdraw(daemon, gpu->jobs[i]);
}

void scheduler_cancel(struct daemon *daemon, struct job *job)
{
    if (!job->runner || withdraw(daemon, job))
        return;
    worker_cancel(job->runner->worker, job->ticket);
    job->ticket->job = NULL;
    scheduler_release(daemon, job);
}

/* Returns whether that is news. */
static bool note_trouble(struct job *job, const char *text)
{
    bool is_new = !job->trouble || strcmp(job->trouble, text) != 0;
    free(job->trouble);
    job->trouble = memory_printf("%s", text);
    return is_new;
}

static bool is_disk_trouble(const struct error *err)
{
    return err->kind == ERROR_SYSTEM &&
           (err->code == ENOSPC || err->code == EDQUOT || err->code == EROFS || err->code == EIO);
}

void scheduler_park(struct daemon *daemon, struct job *job, const char *reason)
{
    note_trouble(job, reason);
    job->failed_twice = UINT64_MAX;
    job->forgiven_at = daemon->now + daemon->config.retry_seconds * fault_grudge;
    log_error("%s is parked: %s\n  `owlctl resume` tries it again.",
              workline_describe(&job->line).chars, reason);
}

void scheduler_blame(struct daemon *daemon, struct gpu *gpu, struct job *job,
                     const struct error *err)
{
    const double retry = daemon->config.retry_seconds;
    const struct text name = workline_describe(&job->line);
    bool is_new = note_trouble(job, err->text);
    if (err->kind != ERROR_DEVICE)
        job->not_before = daemon->now + retry;
    if (is_disk_trouble(err)) {
        if (is_new)
            log_error(
                "gpu %u: cannot save %s: %s\n  Its last checkpoint is intact. It goes on from "
                "there once %s takes writes.",
                gpu->device.number, name.chars, err->text, daemon->state->path);
        disk_suspect(daemon);
        return;
    }

    if (err->kind == ERROR_DAMAGED || err->kind == ERROR_NEWER) {
        scheduler_park(daemon, job, err->text);
        return;
    }

    if (daemon->now >= job->forgiven_at)
        job->failed_once = job->failed_twice = 0;
    job->forgiven_at =
        daemon->now + retry * (err->kind == ERROR_MEMORY ? memory_grudge : fault_grudge);
    uint64_t bit = gpu_bit(daemon, gpu);
    if (err->kind == ERROR_INPUT || (job->failed_once & bit))
        job->failed_twice |= bit;
    job->failed_once |= bit;
    log_error("gpu %u: %s: %s\n  %s", gpu->device.number, name.chars, err->text,
              scheduler_is_parked(daemon, job)
                  ? "No GPU can run it, so it is parked; `owlctl resume` tries it again."
                  : "It is queued again, and goes on from its last checkpoint.");
}

void scheduler_forgive(struct daemon *daemon)
{
    for (struct job *job = TAILQ_FIRST(&daemon->queue.waiting); job; job = TAILQ_NEXT(job, link))
        job->forgiven_at = job->not_before = 0;
    scheduler_look_again(daemon);
}

static bool is_free(const struct daemon *daemon, const struct job *job)
{
    return !job->runner && !job->held && job->place != PLACE_FINISHED && !job->sync.failed &&
           daemon->now >= job->not_before;
}

static bool belongs_elsewhere(const struct daemon *daemon, const struct gpu *gpu,
                              const struct job *job)
{
    return job->gpu != ANY_GPU && (size_t)job->gpu < daemon->gpu_count &&
           &daemon->gpus[job->gpu] != gpu && daemon->gpus[job->gpu].state <= GPU_READY &&
           scheduler_allows(daemon, &daemon->gpus[job->gpu], job);
}

/* The first job for the GPU. One that was fetched for another is better than none, if it is idle.
 */
static struct job *search(struct daemon *daemon, struct gpu *gpu, bool idle)
{
    if (daemon->now < gpu->next_search)
        return NULL;
    struct job *borrowed = NULL;
    for (struct job *job = TAILQ_FIRST(&daemon->queue.waiting); job; job = TAILQ_NEXT(job, link)) {
        if (!is_free(daemon, job) || !scheduler_allows(daemon, gpu, job))
            continue;
        if (!belongs_elsewhere(daemon, gpu, job))
            return job;
        borrowed = borrowed ? borrowed : job;
    }
    if (idle && borrowed)
        return borrowed;
    gpu->next_search = daemon->now + search_interval;
    return NULL;
}

/* Takes a job that another GPU holds in reserve. */
static struct job *steal(struct daemon *daemon, const struct gpu *thief)
{
    for (struct gpu *gpu = daemon->gpus; gpu < daemon->gpus + daemon->gpu_count; gpu++) {
        for (size_t i = 1; gpu != thief && i < gpu->job_count; i++) {
            struct job *job = gpu->jobs[i];
            if (!job->begun && scheduler_allows(daemon, thief, job) && withdraw(daemon, job))
                return job;
        }
    }
    return NULL;
}

/* Returns false if the job must wait for disk space. */
static bool assign(struct daemon *daemon, struct gpu *gpu, struct job *job)
{
    struct error err;
    int admitted = disk_admit(daemon, job, &err);
    if (admitted < 0 && !gpu->job_count) {
        if (note_trouble(job, err.text))
            log_warning("%s waits: %s", workline_describe(&job->line).chars, err.text);
        job->not_before = daemon->now + daemon->config.retry_seconds;
        disk_ran_short(daemon);
        daemon_changed(daemon);
    }
    if (admitted <= 0)
        return false;
    job->runner = gpu;
    gpu->jobs[gpu->job_count++] = job;
    if (job->place != PLACE_RUNNING)
        queue_move(daemon, job, PLACE_RUNNING);
    return true;
}

/* Gives the worker, in order, the jobs whose folders are ready. */
static void hand_over(struct daemon *daemon, struct gpu *gpu)
{
    const struct config *config = &daemon->config;
    for (size_t i = 0; i < gpu->job_count; i++) {
        struct job *job = gpu->jobs[i];
        if (job->ticket)
            continue;
        if (job->sync.failed)
            scheduler_release(daemon, job);
        if (!queue_is_durable(job))
            return;
        job->ticket = memory_new(1, sizeof *job->ticket);
        job->ticket->job = job;
        job->ticket->job_id = job->id;
        job->ticket->setup.line = job->line;
        job->ticket->setup.settings = (struct work_settings){
            .transform = (enum transform_choice)gpu->config->transform,
            .checkpoint_seconds = config->checkpoint_seconds,
            .proof_power = job->proof_power > 0 ? (unsigned)job->proof_power : 0,
            .memory = gpu->config->memory,
            .tf_continue = config->tf_continue,
        };
        memcpy(job->ticket->setup.settings.shape, gpu->config->shape, RING_SHAPE_MAX);
        worker_give(gpu->worker, job->ticket);
    }
}

/* The seconds of work that the device has before it; 0 only if it has none. */
static double load_of(const struct gpu *gpu)
{
    double seconds = 0;
    for (size_t i = 0; i < gpu->job_count; i++)
        seconds += gpu->jobs[i]->on_cpu ? 0 : scheduler_seconds_left(gpu, gpu->jobs[i]) + 1e-6;
    return seconds;
}

static bool takes_work(const struct daemon *daemon, const struct gpu *gpu)
{
    return gpu->state == GPU_READY && !daemon->stopping && !daemon->after_job &&
           disk_takes_work(daemon);
}

static void feed_idle(struct daemon *daemon, struct gpu *gpu)
{
    /* Two at most are left to finish on the CPU, as the worker would not begin a further job. */
    if (load_of(gpu) > 0 || gpu->job_count > 2)
        return;
    struct job *job = search(daemon, gpu, true);
    if (job || (job = steal(daemon, gpu)))
        assign(daemon, gpu, job);
}

static void look_ahead(struct daemon *daemon, struct gpu *gpu)
{
    for (double load = load_of(gpu);
         load > 0 && load < lookahead_seconds && gpu->job_count < GPU_JOBS_MAX;) {
        struct job *job = search(daemon, gpu, false);
        double seconds = job ? scheduler_seconds_left(gpu, job) : 0;
        if (!job || seconds > short_job_seconds || !assign(daemon, gpu, job))
            return;
        load += seconds;
    }
}

static bool has_cert(const struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->job_count; i++)
        if (gpu->jobs[i]->line.type == WORK_CERT)
            return true;
    return false;
}

/* Puts the first CERT that the GPU may run ahead of all that it has. */
static void interrupt_for_cert(struct daemon *daemon, struct gpu *gpu)
{
    struct job *cert = TAILQ_FIRST(&daemon->queue.waiting);
    while (cert && cert->line.type == WORK_CERT &&
           (!is_free(daemon, cert) || !scheduler_allows(daemon, gpu, cert) ||
            belongs_elsewhere(daemon, gpu, cert)))
        cert = TAILQ_NEXT(cert, link);
    if (!cert || cert->line.type != WORK_CERT || has_cert(gpu))
        return;
    withdraw_all(daemon, gpu);
    if (!assign(daemon, gpu, cert))
        return;
    for (size_t i = 0; gpu->jobs[i] != cert; i++)
        if (!gpu->jobs[i]->on_cpu)
            worker_recall(gpu->worker, gpu->jobs[i]->ticket);
}

/* As after a reload that changes its kinds of work. */
static void return_unwanted(struct daemon *daemon, struct gpu *gpu)
{
    for (size_t i = gpu->job_count; i-- > 0;) {
        struct job *job = gpu->jobs[i];
        if (!scheduler_allows(daemon, gpu, job) && !withdraw(daemon, job))
            worker_recall(gpu->worker, job->ticket);
    }
}

void scheduler_dispatch(struct daemon *daemon)
{
    /* Each step is taken for all GPUs before the next, so that none hoards while another is idle.
     */
    static void (*const steps[])(struct daemon *, struct gpu *) = {
        return_unwanted, feed_idle, interrupt_for_cert, look_ahead, hand_over};
    struct gpu *end = daemon->gpus + daemon->gpu_count;
    for (struct gpu *gpu = daemon->gpus; gpu < end; gpu++)
        if (!takes_work(daemon, gpu))
            withdraw_all(daemon, gpu);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        for (struct gpu *gpu = daemon->gpus; gpu < end; gpu++)
            if (takes_work(daemon, gpu))
                steps[i](daemon, gpu);
}
