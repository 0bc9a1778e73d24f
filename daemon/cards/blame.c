#include "daemon/cards/blame.h"

#include <errno.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/jobs/crash.h"

/* In retry intervals: a card may be short of memory because of another program, for a while. */
static const double memory_grudge = 60, fault_grudge = JOB_PARKED_RETRIES;

static bool is_disk_trouble(const struct error *err)
{
    static const int codes[] = {ENOSPC, EDQUOT, EROFS, EIO, EACCES, EPERM, ENOENT, ESTALE};
    for (size_t i = 0; i < COUNT_OF(codes); i++)
        if (err->kind == ERROR_SYSTEM && err->code == codes[i])
            return true;
    return false;
}

void blame_job(struct cards *cards, struct gpu *gpu, struct job *job, const struct error *err)
{
    const double retry = cards->config->retry_seconds;
    const struct text name = workline_describe(&job->line);
    bool is_new = job_note_trouble(job, err->text);
    if (err->kind != ERROR_DEVICE)
        job->not_before = loop_now(cards->loop) + retry;
    if (is_disk_trouble(err)) {
        if (is_new)
            log_error("gpu %u: cannot save %s: %s\n  It goes on from what %s has, once that takes "
                      "writes.",
                      gpu->device.number, name.chars, err->text, cards->queue->state->path);
        job->disk_failures++;
        disk_suspect(cards->disk);
        if (err->code == ENOENT) /* which makes its folder again */
            queue_save(cards->queue, job, NULL, NULL);
        return;
    }

    if (err->kind == ERROR_DAMAGED || err->kind == ERROR_NEWER) {
        job_park(job, err->text, loop_now(cards->loop) + retry * fault_grudge);
        return;
    }

    if (loop_now(cards->loop) >= job->forgiven_at)
        job->failed_once = job->failed_twice = 0;
    const double grudge = err->kind == ERROR_MEMORY ? memory_grudge : fault_grudge;
    job->forgiven_at = loop_now(cards->loop) + retry * grudge;
    uint64_t bit = cards_bit(cards, gpu);
    if (err->kind == ERROR_INPUT || (job->failed_once & bit))
        job->failed_twice |= bit;
    job->failed_once |= bit;
    const char *prospect = "It is queued again, and goes on from its last checkpoint.";
    if (cards_is_parked(cards, job))
        prospect = "No GPU can run it, so it is parked; `owlctl resume` tries it again.";
    log_error("gpu %u: %s: %s\n  %s", gpu->device.number, name.chars, err->text, prospect);
}

bool blame_company(struct cards *cards, struct gpu *gpu, const struct turn *turn)
{
    if (turn->purpose == TURN_ALONE || turn->err.kind != ERROR_MEMORY)
        return false;
    const double now = loop_now(cards->loop);
    if (now >= gpu->company_limit_until) {
        log_warning("gpu %u: %s; it runs fewer jobs at once for a while", gpu->device.number,
                    turn->err.text);
        gpu->company_limit = GPU_JOBS_MAX;
    }
    gpu->company_limit = MIN(gpu->company_limit - 1, gpu->job_count);
    gpu->company_limit = MAX(gpu->company_limit, 1);
    gpu->company_limit_until = now + cards->config->retry_seconds * memory_grudge;
    return true;
}

void blame_company_for_crashes(struct cards *cards)
{
    if (!crash_take_blame(cards->queue->state->dir, "."))
        return;
    const double seconds = cards->config->retry_seconds * fault_grudge;
    cards->no_company_until = loop_now(cards->loop) + seconds;
    notice_set(cards->events->notices, "company",
               "owld crashed twice while jobs shared a card, so it runs one at a time for %s, or "
               "until `owlctl resume`. `tests_at_once = 1` keeps it so.",
               text_duration(seconds).chars);
}

void blame_forgive(struct cards *cards)
{
    for (struct job *job = TAILQ_FIRST(&cards->queue->waiting); job; job = TAILQ_NEXT(job, link))
        job->forgiven_at = job->not_before = 0;
    for (size_t i = 0; i < cards->count; i++)
        cards->gpus[i].company_limit_until = 0;
    cards->no_company_until = 0;
    cards->queue->revision++;
    cards->queue->next_retry = cards->disk->next_measurement = 0;
    loop_changed(cards->loop);
}
