#include "daemon/schedule/scheduler.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/jobs/consequences.h"
#include "daemon/jobs/space.h"
#include "daemon/schedule/company.h"
#include "protocol/overlap.h"

/* A worker holds this many seconds of work, so that it never waits for the loop or the disk. Only
 * short jobs are handed over early: a long one can spare the moment, and needs the disk space that
 * the one before it is about to free. */
static const double lookahead_seconds = 2, short_job_seconds = 60;

static const double search_interval = 1;

/* A job leaves a company for a card of its own at most once in this time. */
static const double settling_seconds = 600;

/* A worker holds no more short jobs than this, and a company looks at no more that could join. */
enum { RESERVE_MAX = 64, INVITED_MAX = 2048 };

/* A card that has failed this often in a row is not waited for, nor a job whose own folder keeps
 * failing on a sound disk. */
enum { HOPELESS_FAILURES = 5, HOPELESS_DISK_FAILURES = 20 };

static void withdraw_all(struct cards *cards, struct gpu *gpu)
{
    for (size_t i = gpu->job_count; i-- > 0;)
        cards_withdraw(cards, gpu->jobs[i]);
}

static bool is_free(const struct scheduler *scheduler, const struct job *job)
{
    if (job->runner || job->held || job->objection || job->tray == TRAY_FINISHED)
        return false;
    if (job->sync.failed || loop_now(scheduler->cards->loop) < job->not_before)
        return false;
    if (scheduler->leaving && job_is_assigned(job) && !job_has_begun(job))
        return false;
    if (!budget_lets_start(&scheduler->budget, job))
        return false;
    const struct source *source = scheduler->source;
    return !source->keeps_back || !source->keeps_back(source, job);
}

/* For how long jobs on the GPUs may yet find a factor that ends this one; 0 if none may. */
static double seconds_in_doubt(const struct cards *cards, const struct job *job)
{
    double seconds = 0;
    const struct job *other = queue_first_of_number(cards->queue, job->line.exponent);
    for (; other; other = queue_next_of_number(other))
        if (other->runner && consequences_may_end(cards->config, other, job))
            seconds = fmax(seconds, gpu_seconds_to_end(other->runner, other) + GPU_MOMENT_SECONDS);
    return seconds;
}

static bool belongs_elsewhere(const struct cards *cards, const struct gpu *gpu,
                              const struct job *job)
{
    return job->gpu != ANY_GPU && (size_t)job->gpu < cards->count &&
           &cards->gpus[job->gpu] != gpu && cards->gpus[job->gpu].state <= GPU_RESTING &&
           cards_allow(cards, &cards->gpus[job->gpu], job);
}

/* One line in the log tells of a shortage for all the jobs. */
static void pass_over(struct cards *cards, struct job *job, const struct error *err)
{
    if (job_note_trouble(job, err->text) && !cards->disk->ran_short)
        log_warning("%s waits: %s", workline_describe(&job->line).chars, err->text);
    job->not_before = loop_now(cards->loop) + cards->config->retry_seconds;
    disk_ran_short(cards->disk);
}

static bool has_searched_lately(const struct cards *cards, const struct gpu *gpu)
{
    return gpu->searched_revision == cards->queue->revision &&
           loop_now(cards->loop) < gpu->next_search;
}

static void note_search(const struct cards *cards, struct gpu *gpu)
{
    gpu->next_search = loop_now(cards->loop) + search_interval;
    gpu->searched_revision = cards->queue->revision;
}

/* The first job for the GPU. If it is idle, a job that was fetched for another is better than none,
 * and so is one that a long search for factors may make pointless. */
static struct job *search(const struct scheduler *scheduler, struct gpu *gpu, bool idle)
{
    struct cards *cards = scheduler->cards;
    if (has_searched_lately(cards, gpu))
        return NULL;
    struct job *job, *second_best = NULL;
    TAILQ_FOREACH (job, &cards->queue->waiting, link) {
        if (!cards_allow(cards, gpu, job) || !is_free(scheduler, job))
            continue;
        struct error err;
        if (space_check(cards->disk, job, &err) < 0) {
            if (!idle || cards->queue->finishing) /* it keeps its place, as space may come free */
                return NULL;
            pass_over(cards, job, &err);
            continue;
        }
        double doubt = seconds_in_doubt(cards, job);
        if (doubt == 0 && !belongs_elsewhere(cards, gpu, job))
            return job;
        if (!second_best && (doubt == 0 || doubt > short_job_seconds))
            second_best = job;
    }
    if (idle && second_best)
        return second_best;
    note_search(cards, gpu);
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
static bool assign(struct cards *cards, struct gpu *gpu, struct job *job, struct booking booking)
{
    if (!space_admit(cards->disk, job))
        return false;
    company_tell_of_small_disk(cards, gpu, job);
    job->runner = gpu;
    job->purpose = booking.purpose;
    job->seating = booking.seating;
    gpu->jobs[gpu->job_count++] = job;
    if (job->tray != TRAY_RUNNING)
        queue_move(cards->queue, job, TRAY_RUNNING);
    return true;
}

/* Gives the worker, in order, the jobs whose folders are ready. */
static void hand_over(const struct scheduler *scheduler, struct gpu *gpu)
{
    struct cards *cards = scheduler->cards;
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
        job->turn->is_local = job->is_local;
        job->turn->is_urgent = job_is_urgent(job);
        job->turn->purpose = job->purpose;
        job->turn->setup.line = job->line;
        job->turn->setup.settings = (struct work_settings){
            .transform = (enum transform_choice)gpu->config->transform,
            .checkpoint_seconds = config->checkpoint_seconds,
            .proof_power = job->proof_power > 0 ? (unsigned)job->proof_power : 0,
            .memory = gpu->config->memory,
            .shelf_budget = space_for_shelf(cards->disk),
            .tf_continue = config->tf_continue,
            .tuning = budget_lets_tune(&scheduler->budget) ? WORK_TUNES_IF_LONG : WORK_NEVER_TUNES,
            .shares_card = job->purpose != TURN_ALONE,
        };
        memcpy(job->turn->setup.settings.shape, gpu->config->shape, RING_SHAPE_MAX);
        worker_give(gpu->worker, job->turn);
    }
}

static bool takes_work(const struct scheduler *scheduler, const struct gpu *gpu)
{
    const struct cards *cards = scheduler->cards;
    return gpu->state == GPU_READY && !cards->loop->stopping && !scheduler->after_job &&
           disk_takes_work(cards->disk);
}

static bool could_run(const void *data, const struct gpu *gpu, const struct job *job)
{
    const struct scheduler *scheduler = data;
    const struct cards *cards = scheduler->cards;
    return is_free(scheduler, job) && cards_allow(cards, gpu, job) &&
           !belongs_elsewhere(cards, gpu, job) && seconds_in_doubt(cards, job) == 0;
}

static struct terms terms_of(const struct scheduler *scheduler)
{
    const struct budget *budget = &scheduler->budget;
    return (struct terms){scheduler->cards, budget_seconds_to_work(budget),
                          budget_jobs_to_start(budget), could_run, scheduler};
}

static struct booking book_first(const struct scheduler *scheduler, const struct gpu *gpu,
                                 const struct job *job)
{
    const struct terms terms = terms_of(scheduler);
    return company_found(&terms, gpu, job);
}

/* Has the job saved and returned, to go on at once in another manner or on another card. */
static void regroup(struct job *job)
{
    job->keeps_place = true;
    worker_recall(job->runner->worker, job->turn);
}

/* Regroups the job, unless it has under so many seconds to go. */
static void take_out_of_company(const struct cards *cards, struct job *job, double seconds)
{
    const double now = loop_now(cards->loop);
    if (!job->begun || job->purpose != TURN_IN_COMPANY || job->on_cpu || job->wants_card_alone)
        return;
    if (now < job->settled_until || gpu_seconds_to_end(job->runner, job) < seconds)
        return;
    job->settled_until = now + settling_seconds;
    regroup(job);
}

/* Frees the younger half of the largest company, for a GPU that has nothing. */
static void split_company(struct cards *cards, const struct gpu *idle)
{
    const struct gpu *fullest = idle;
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (gpu->job_count > fullest->job_count && gpu_has_company(gpu))
            fullest = gpu;
    for (size_t i = (fullest->job_count + 1) / 2; i < fullest->job_count; i++)
        if (cards_allow(cards, idle, fullest->jobs[i]))
            take_out_of_company(cards, fullest->jobs[i], short_job_seconds);
}

static void feed_idle(const struct scheduler *scheduler, struct gpu *gpu)
{
    struct cards *cards = scheduler->cards;
    /* Two at most are left to finish on the CPU, as the worker would not begin a further job. */
    if (gpu_load(gpu) > 0 || gpu->job_count > 2)
        return;
    struct job *job = search(scheduler, gpu, true);
    if (!job)
        job = steal(cards, gpu);
    if (job)
        assign(cards, gpu, job, book_first(scheduler, gpu, job));
    else
        split_company(cards, gpu);
}

static void gather_company(const struct scheduler *scheduler, struct gpu *gpu)
{
    struct cards *cards = scheduler->cards;
    if (has_searched_lately(cards, gpu))
        return;
    const struct terms terms = terms_of(scheduler);
    struct company company;
    company_begin(&company, &terms, gpu);
    if (company.is_closed)
        return;
    size_t invited = 0;
    struct job *job = TAILQ_FIRST(&cards->queue->waiting);
    for (; job && !company.is_closed && invited < INVITED_MAX; job = TAILQ_NEXT(job, link)) {
        if (job->runner == gpu)
            company_meet(&company, job);
        if (!could_run(scheduler, gpu, job))
            continue;
        invited++;
        struct booking booking;
        if (company_invite(&company, job, &booking) && !assign(cards, gpu, job, booking))
            break;
    }
    note_search(cards, gpu);
}

static bool has_urgent_job(const struct gpu *gpu)
{
    for (size_t i = 0; i < gpu->job_count; i++)
        if (job_is_urgent(gpu->jobs[i]))
            return true;
    return false;
}

/* A GPU's only job is opened again if others have come that could join it, or if it is left with a
 * transform that suits a company and none will come. */
static void review_only_job(const struct scheduler *scheduler, struct gpu *gpu)
{
    struct job *job = gpu_current_job(gpu);
    if (!job || job->on_cpu || job->wants_card_alone || has_urgent_job(gpu))
        return;
    if (!job->progress || job->progress->seconds_left < lookahead_seconds)
        return;
    if (job->purpose == TURN_ALONE) {
        withdraw_all(scheduler->cards, gpu); /* a reserve made on too short an estimate */
        if (book_first(scheduler, gpu, job).purpose != TURN_ALONE)
            regroup(job);
    } else if (gpu->job_count == 1 && book_first(scheduler, gpu, job).purpose == TURN_ALONE) {
        take_out_of_company(scheduler->cards, job, settling_seconds);
    }
}

static void look_ahead(const struct scheduler *scheduler, struct gpu *gpu)
{
    struct cards *cards = scheduler->cards;
    if (gpu_has_company(gpu))
        return;
    double load = gpu_load(gpu);
    while (load > 0 && load < lookahead_seconds && gpu->job_count < RESERVE_MAX) {
        struct job *job = search(scheduler, gpu, false);
        if (!job)
            return;
        const double seconds = gpu_seconds_left(gpu, job);
        const struct booking booking = book_first(scheduler, gpu, job);
        if (seconds > short_job_seconds || booking.purpose != TURN_ALONE ||
            !assign(cards, gpu, job, booking))
            return;
        load += seconds;
    }
}

/* Urgent jobs lead the queue. */
static struct job *first_urgent_job(const struct scheduler *scheduler, const struct gpu *gpu)
{
    const struct cards *cards = scheduler->cards;
    struct job *job = TAILQ_FIRST(&cards->queue->waiting);
    for (; job && job_is_urgent(job); job = TAILQ_NEXT(job, link))
        if (is_free(scheduler, job) && cards_allow(cards, gpu, job) &&
            !belongs_elsewhere(cards, gpu, job))
            return job;
    return NULL;
}

/* Puts an urgent job ahead of all that the GPU has. */
static void put_urgent_first(const struct scheduler *scheduler, struct gpu *gpu)
{
    struct job *urgent = first_urgent_job(scheduler, gpu);
    if (!urgent || has_urgent_job(gpu))
        return;
    if (space_check(scheduler->cards->disk, urgent, &(struct error){0}) < 0)
        return;
    withdraw_all(scheduler->cards, gpu);
    assign(scheduler->cards, gpu, urgent, (struct booking){TURN_ALONE});
}

/* Jobs that share the card halt for an urgent one. Any other has to make room. */
static void interrupt(const struct scheduler *scheduler, struct gpu *gpu)
{
    put_urgent_first(scheduler, gpu);
    size_t ahead = 0;
    while (ahead < gpu->job_count && !job_is_urgent(gpu->jobs[ahead]))
        ahead++;
    if (ahead == gpu->job_count || gpu->jobs[ahead]->begun)
        return;
    for (size_t i = 0; i < ahead; i++)
        if (gpu->jobs[i]->begun && gpu_job_is_alone(gpu->jobs[i]))
            worker_recall(gpu->worker, gpu->jobs[i]->turn);
}

/* Whether the job has been told of a factor since its worker got it. */
static bool has_outdated_turn(const struct job *job)
{
    return job->turn && !overlap_share_cofactor(&job->turn->setup.line, &job->line);
}

/* As after a reload that changes its kinds of work, or its tests at once. */
static void return_unwanted(const struct scheduler *scheduler, struct gpu *gpu)
{
    struct cards *cards = scheduler->cards;
    const size_t most = company_most_jobs(cards, gpu);
    for (size_t i = gpu->job_count; i-- > 0;) {
        struct job *job = gpu->jobs[i];
        const bool is_surplus = i >= most && job->purpose == TURN_IN_COMPANY && !job->on_cpu;
        const bool is_unwanted =
            is_surplus || !cards_allow(cards, gpu, job) || has_outdated_turn(job);
        if (is_unwanted && !cards_withdraw(cards, job))
            worker_recall(gpu->worker, job->turn);
    }
}

void scheduler_dispatch(struct scheduler *scheduler)
{
    struct cards *cards = scheduler->cards;
    /* Each step is taken for all GPUs before the next, so that none hoards while another is idle.
     */
    static void (*const steps[])(const struct scheduler *, struct gpu *) = {
        return_unwanted, feed_idle,  gather_company, interrupt,
        review_only_job, look_ahead, hand_over};
    struct gpu *end = cards->gpus + cards->count;
    for (struct gpu *gpu = cards->gpus; gpu < end; gpu++)
        if (!takes_work(scheduler, gpu) || cards->queue->is_reordered)
            withdraw_all(cards, gpu);
    cards->queue->is_reordered = false;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        for (struct gpu *gpu = cards->gpus; gpu < end; gpu++)
            if (takes_work(scheduler, gpu))
                steps[i](scheduler, gpu);
}

bool scheduler_wants_work(const struct scheduler *scheduler)
{
    if (scheduler->until_done || scheduler->after_job || scheduler->leaving)
        return false;
    return !scheduler->budget.is_spent && disk_takes_work(scheduler->cards->disk);
}

static bool will_run(const struct cards *cards, const struct job *job)
{
    if (job->held || job->objection || job->disk_failures >= HOPELESS_DISK_FAILURES)
        return false;
    if (job->trouble && space_check(cards->disk, job, &(struct error){0}) < 0)
        return false;
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (cards_allow(cards, gpu, job) && gpu->failures_in_a_row < HOPELESS_FAILURES)
            return true;
    return false;
}

bool scheduler_is_done(const struct scheduler *scheduler)
{
    const struct cards *cards = scheduler->cards;
    if (cards->disk->is_deleted)
        return true;
    if (!cards->count || cards->queue->writes || cards->queue->loading || cards_have_jobs(cards))
        return false;
    const struct job *job;
    TAILQ_FOREACH (job, &cards->queue->waiting, link)
        if (job->tray == TRAY_FINISHED || will_run(cards, job))
            return false;
    return true;
}

const char *scheduler_why_waiting(const struct cards *cards, const struct job *job)
{
    if (job->objection)
        return job->objection;
    if (job->held)
        return "it waits for its start value from PrimeNet";
    if (job->trouble)
        return job->trouble;
    if (!cards_is_parked(cards, job))
        return "";
    if (job->pin)
        return "the GPU that it is pinned to is absent, or not set to do this kind of work";
    return "no GPU is set to do this kind of work";
}
