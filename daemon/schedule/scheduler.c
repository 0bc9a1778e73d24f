#include "daemon/schedule/scheduler.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/jobs/space.h"

/* A worker holds this many seconds of work, so that it never waits for the loop or the disk. Only
 * short jobs are handed over early: a long one can spare the moment, and needs the disk space that
 * the one before it is about to free. */
static const double lookahead_seconds = 2, short_job_seconds = 60;

static const double search_interval = 1;

/* A card that has failed this often in a row is not waited for. */
enum { HOPELESS_FAILURES = 5 };

static void withdraw_all(struct cards *cards, struct gpu *gpu)
{
    for (size_t i = gpu->job_count; i-- > 0;)
        cards_withdraw(cards, gpu->jobs[i]);
}

static bool is_free(const struct cards *cards, const struct job *job)
{
    return !job->runner && !job->held && job->tray != TRAY_FINISHED && !job->sync.failed &&
           loop_now(cards->loop) >= job->not_before;
}

static bool belongs_elsewhere(const struct cards *cards, const struct gpu *gpu,
                              const struct job *job)
{
    return job->gpu != ANY_GPU && (size_t)job->gpu < cards->count &&
           &cards->gpus[job->gpu] != gpu && cards->gpus[job->gpu].state <= GPU_READY &&
           cards_allow(cards, &cards->gpus[job->gpu], job);
}

/* The first job for the GPU. One that was fetched for another is better than none, if it is idle.
 */
static struct job *search(struct cards *cards, struct gpu *gpu, bool idle)
{
    if (loop_now(cards->loop) < gpu->next_search &&
        gpu->searched_revision == cards->queue->revision)
        return NULL;
    struct job *borrowed = NULL;
    for (struct job *job = TAILQ_FIRST(&cards->queue->waiting); job; job = TAILQ_NEXT(job, link)) {
        if (!is_free(cards, job) || !cards_allow(cards, gpu, job))
            continue;
        if (!belongs_elsewhere(cards, gpu, job))
            return job;
        borrowed = borrowed ? borrowed : job;
    }
    if (idle && borrowed)
        return borrowed;
    gpu->next_search = loop_now(cards->loop) + search_interval;
    gpu->searched_revision = cards->queue->revision;
    return NULL;
}

/* Takes a job that another GPU holds in reserve. */
static struct job *steal(struct cards *cards, const struct gpu *thief)
{
    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        for (size_t i = 1; gpu != thief && i < gpu->job_count; i++) {
            struct job *job = gpu->jobs[i];
            if (!job->begun && cards_allow(cards, thief, job) && cards_withdraw(cards, job))
                return job;
        }
    }
    return NULL;
}

/* Returns false if the job must wait for disk space. */
static bool assign(struct cards *cards, struct gpu *gpu, struct job *job)
{
    struct error err;
    int admitted = space_admit(cards->disk, job, &err);
    if (admitted < 0 && !gpu->job_count) {
        if (job_note_trouble(job, err.text))
            log_warning("%s waits: %s", workline_describe(&job->line).chars, err.text);
        job->not_before = loop_now(cards->loop) + cards->config->retry_seconds;
        disk_ran_short(cards->disk);
        loop_changed(cards->loop);
    }
    if (admitted <= 0)
        return false;
    job->runner = gpu;
    gpu->jobs[gpu->job_count++] = job;
    if (job->tray != TRAY_RUNNING)
        queue_move(cards->queue, job, TRAY_RUNNING);
    return true;
}

/* Gives the worker, in order, the jobs whose folders are ready. */
static void hand_over(struct cards *cards, struct gpu *gpu)
{
    const struct config *config = cards->config;
    for (size_t i = 0; i < gpu->job_count; i++) {
        struct job *job = gpu->jobs[i];
        if (job->turn)
            continue;
        if (job->sync.failed)
            cards_release(cards, job);
        if (!queue_is_durable(job))
            return;
        job->turn = memory_new(1, sizeof *job->turn);
        job->turn->job = job;
        job->turn->job_id = job->id;
        job->turn->setup.line = job->line;
        job->turn->setup.settings = (struct work_settings){
            .transform = (enum transform_choice)gpu->config->transform,
            .checkpoint_seconds = config->checkpoint_seconds,
            .proof_power = job->proof_power > 0 ? (unsigned)job->proof_power : 0,
            .memory = gpu->config->memory,
            .tf_continue = config->tf_continue,
        };
        memcpy(job->turn->setup.settings.shape, gpu->config->shape, RING_SHAPE_MAX);
        worker_give(gpu->worker, job->turn);
    }
}

/* The seconds of work that the device has before it; 0 only if it has none. */
static double load_of(const struct gpu *gpu)
{
    double seconds = 0;
    for (size_t i = 0; i < gpu->job_count; i++)
        seconds += gpu->jobs[i]->on_cpu ? 0 : gpu_seconds_left(gpu, gpu->jobs[i]) + 1e-6;
    return seconds;
}

static bool takes_work(const struct scheduler *scheduler, const struct gpu *gpu)
{
    const struct cards *cards = scheduler->cards;
    return gpu->state == GPU_READY && !cards->loop->stopping && !scheduler->after_job &&
           disk_takes_work(cards->disk);
}

static void feed_idle(struct cards *cards, struct gpu *gpu)
{
    /* Two at most are left to finish on the CPU, as the worker would not begin a further job. */
    if (load_of(gpu) > 0 || gpu->job_count > 2)
        return;
    struct job *job = search(cards, gpu, true);
    if (job || (job = steal(cards, gpu)))
        assign(cards, gpu, job);
}

static void look_ahead(struct cards *cards, struct gpu *gpu)
{
    for (double load = load_of(gpu);
         load > 0 && load < lookahead_seconds && gpu->job_count < GPU_JOBS_MAX;) {
        struct job *job = search(cards, gpu, false);
        double seconds = job ? gpu_seconds_left(gpu, job) : 0;
        if (!job || seconds > short_job_seconds || !assign(cards, gpu, job))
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
static void interrupt_for_cert(struct cards *cards, struct gpu *gpu)
{
    struct job *cert = TAILQ_FIRST(&cards->queue->waiting);
    while (cert && cert->line.type == WORK_CERT &&
           (!is_free(cards, cert) || !cards_allow(cards, gpu, cert) ||
            belongs_elsewhere(cards, gpu, cert)))
        cert = TAILQ_NEXT(cert, link);
    if (!cert || cert->line.type != WORK_CERT || has_cert(gpu))
        return;
    withdraw_all(cards, gpu);
    if (!assign(cards, gpu, cert))
        return;
    for (size_t i = 0; gpu->jobs[i] != cert; i++)
        if (!gpu->jobs[i]->on_cpu)
            worker_recall(gpu->worker, gpu->jobs[i]->turn);
}

/* As after a reload that changes its kinds of work. */
static void return_unwanted(struct cards *cards, struct gpu *gpu)
{
    for (size_t i = gpu->job_count; i-- > 0;) {
        struct job *job = gpu->jobs[i];
        if (!cards_allow(cards, gpu, job) && !cards_withdraw(cards, job))
            worker_recall(gpu->worker, job->turn);
    }
}

void scheduler_dispatch(struct scheduler *scheduler)
{
    struct cards *cards = scheduler->cards;
    /* Each step is taken for all GPUs before the next, so that none hoards while another is idle.
     */
    static void (*const steps[])(struct cards *, struct gpu *) = {
        return_unwanted, feed_idle, interrupt_for_cert, look_ahead, hand_over};
    struct gpu *end = cards->gpus + cards->count;
    for (struct gpu *gpu = cards->gpus; gpu < end; gpu++)
        if (!takes_work(scheduler, gpu))
            withdraw_all(cards, gpu);
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        for (struct gpu *gpu = cards->gpus; gpu < end; gpu++)
            if (takes_work(scheduler, gpu))
                steps[i](cards, gpu);
}

bool scheduler_wants_work(const struct scheduler *scheduler)
{
    return !scheduler->until_done && !scheduler->after_job &&
           disk_takes_work(scheduler->cards->disk);
}

static bool will_run(const struct cards *cards, const struct job *job)
{
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (!job->held && cards_allow(cards, gpu, job) &&
            gpu->failures_in_a_row < HOPELESS_FAILURES)
            return true;
    return false;
}

bool scheduler_is_done(const struct scheduler *scheduler)
{
    const struct cards *cards = scheduler->cards;
    if (!cards->count || cards->queue->writes || cards_have_jobs(cards))
        return false;
    const struct job *job;
    TAILQ_FOREACH (job, &cards->queue->waiting, link)
        if (job->tray == TRAY_FINISHED || will_run(cards, job))
            return false;
    return true;
}
