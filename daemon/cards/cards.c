#include "daemon/cards/cards.h"

#include "base/log.h"
#include "base/memory.h"
#include <math.h>
#include <stdlib.h>

static bool may_make_proofs(const struct gpu_config *config)
{
    for (int type = 0; type < WORK_TYPES; type++)
        if (config->kinds >> type & 1 && work_kind_of(type)->makes_proof)
            return true;
    return false;
}

void cards_configure(struct cards *cards)
{
    const struct config *config = cards->config;
    cards->disk->sharers = 0;
    for (struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        gpu->config = config_for_gpu(config, &gpu->device);
        seatings_configure(&gpu->seatings, gpu->config);
        cards->disk->sharers += may_make_proofs(gpu->config);
    }

    for (size_t i = 0; i < config->section_count; i++)
        if (cards_ignore_section(cards, &config->sections[i]))
            log_warning("the section [gpu %s] applies to no GPU in use", config->sections[i].name);
}

bool cards_ignore_section(const struct cards *cards, const struct gpu_section *section)
{
    for (size_t i = 0; i < cards->count; i++)
        if (cards->gpus[i].config == &section->settings)
            return false;
    return cards->count > 0;
}

int cards_check_config(const struct cards *cards, const struct config *config, struct error *err)
{
    for (size_t i = 0; i < cards->count; i++)
        if (config_check_gpu(config, &cards->gpus[i].device, err) < 0)
            return -1;
    return 0;
}

unsigned cards_hours_a_day(const struct cards *cards)
{
    double sum = 0;
    for (size_t i = 0; i < cards->count; i++)
        sum += 24 * hours_share(&cards->gpus[i].config->hours);
    return (unsigned)fmax(round(sum / (double)cards->count), 1);
}

uint64_t cards_bit(const struct cards *cards, const struct gpu *gpu)
{
    return UINT64_C(1) << (gpu - cards->gpus);
}

static bool can_run(const struct cards *cards, const struct gpu *gpu, const struct job *job)
{
    if (!(gpu->config->kinds >> job->line.type & 1))
        return false;
    if (job->pin && !device_is_named(&gpu->device, job->pin))
        return false;
    return !(job->failed_twice & cards_bit(cards, gpu)) ||
           loop_now(cards->loop) >= job->forgiven_at;
}

/* A CERT is short, and so suits any card. */
static bool suits(const struct gpu *gpu, const struct job *job)
{
    const struct primenet_preference *wanted = gpu->config->preference;
    if (!(gpu->config->kinds & KINDS_AUTO) || !wanted || wanted->code == PREFERENCE_NONE)
        return true;
    if (kind_of(wanted->type)->outcome == OUTCOME_VERDICT && workline_is_test(&job->line))
        return true;
    return job->line.type == wanted->type || job_is_urgent(job);
}

static bool suits_any(const struct cards *cards, const struct job *job)
{
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++)
        if (gpu->state != GPU_FAILED && suits(gpu, job) && can_run(cards, gpu, job))
            return true;
    return false;
}

bool cards_allow(const struct cards *cards, const struct gpu *gpu, const struct job *job)
{
    if (!can_run(cards, gpu, job))
        return false;
    bool is_its_own = job->gpu == gpu - cards->gpus;
    return is_its_own || suits(gpu, job) || !suits_any(cards, job);
}

bool cards_do_kind(const struct cards *cards, enum work_type type)
{
    for (size_t i = 0; i < cards->count; i++)
        if (cards->gpus[i].config->kinds >> type & 1)
            return true;
    return false;
}

const struct gpu *cards_find(const struct cards *cards, const char *name)
{
    for (size_t i = 0; i < cards->count && name; i++)
        if (device_is_named(&cards->gpus[i].device, name))
            return &cards->gpus[i];
    return NULL;
}

const struct gpu *cards_find_worker(const struct cards *cards, long long n)
{
    if (n < 1 || (size_t)n > cards->count)
        return NULL;
    return &cards->gpus[n - 1];
}

void cards_pin(struct job *job, const struct gpu *gpu)
{
    free(job->pin);
    job->pin = gpu ? memory_printf("%s", device_stable_id(&gpu->device).chars) : NULL;
}

void cards_pin_to_worker(const struct cards *cards, struct job *job, long long n)
{
    const struct gpu *gpu = cards_find_worker(cards, n);
    const bool does_its_kind = gpu && gpu->config->kinds >> job->line.type & 1;
    cards_pin(job, does_its_kind ? gpu : NULL);
}

bool cards_is_parked(const struct cards *cards, const struct job *job)
{
    for (size_t i = 0; i < cards->count; i++)
        if (cards_allow(cards, &cards->gpus[i], job))
            return false;
    return cards->count && !job->runner && job->tray != TRAY_FINISHED;
}

double cards_seconds_done(const struct cards *cards, const struct job *job)
{
    const struct work_progress *progress = job->progress;
    if (progress && progress->seconds_left > 0 && progress->fraction < 1)
        return progress->seconds_left * (progress->fraction - progress->fraction_reportable) /
               (1 - progress->fraction);

    double whole = gpu_estimate(job->runner ? job->runner : &cards->gpus[0], &job->line);
    if (job_fraction_is_known(job))
        return fmax(whole * job_fraction(job), job->cost.seconds);
    return job->has_earlier_work ? whole : 0;
}

void cards_release(struct cards *cards, struct job *job)
{
    struct gpu *gpu = job->runner;
    size_t kept = 0;
    for (size_t i = 0; i < gpu->job_count; i++)
        if (gpu->jobs[i] != job)
            gpu->jobs[kept++] = gpu->jobs[i];
    gpu->job_count = kept;
    job->runner = NULL;
    job->turn = NULL;
    job->begun = job->on_cpu = job->wants_card_alone = job->keeps_place = false;
    job->purpose = TURN_ALONE;
    job->share = 0;
    if (job->progress) {
        job->progress->fraction = work_fraction_saved(job->progress);
        job->progress->fraction_in_hand = 0;
    }
    job->errors_counted = 0;
    job->seconds_counted = 0;
    gpu->next_search = 0;
    cards->queue->revision++;
}

bool cards_withdraw(struct cards *cards, struct job *job)
{
    if (job->turn && !worker_withdraw(job->runner->worker, job->turn))
        return false;
    cards_release(cards, job);
    return true;
}

void cards_cancel(struct cards *cards, struct job *job)
{
    if (!job->runner || cards_withdraw(cards, job))
        return;
    worker_cancel(job->runner->worker, job->turn);
    job->turn->job = NULL;
    cards_release(cards, job);
}

bool cards_is_starved(const struct cards *cards, const struct gpu *gpu)
{
    const double patience = GPU_IDLE_RETRIES * cards->config->retry_seconds;
    return gpu_is_idle(gpu) && loop_now(cards->loop) > gpu->occupied_at + patience;
}

bool cards_have_jobs(const struct cards *cards)
{
    for (size_t i = 0; i < cards->count; i++)
        if (cards->gpus[i].job_count)
            return true;
    return false;
}
