#include "daemon/folder/folder.h"

#include <inttypes.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "daemon/folder/mirror.h"
#include "daemon/folder/visit.h"
#include "protocol/proof.h"

static const double visit_interval = 1;

/* In retry intervals. AutoPrimeNet may hold a lock for minutes, while it waits for the server. */
static const double lock_patience = 10;

struct folder {
    struct source source;
    const struct scheduler *scheduler;
    struct queue *queue;
    struct mirror mirror;
    struct worktodo worktodo;
    json_t *keys; /* of worktodo.txt, as it was last read; NULL until then */

    struct visit *visit; /* under way, or NULL */
    double next_visit;
    double locked_since;         /* 0 unless the last visit met another's lock */
    bool is_current, has_failed; /* as the last visit found it */
};

static void plan_delivery(struct visit *visit, const struct queue *queue, const struct job *job)
{
    size_t count = json_array_size(job->results);
    for (size_t i = job->accepted; i < count; i++)
        json_array_append_new(visit->results, json_deep_copy(json_array_get(job->results, i)));

    struct transfer *proof = &visit->proofs[visit->proof_count++];
    proof->job = job->id;
    if (!job->has_proof)
        return;
    const json_t *facts = json_object_get(json_array_get(job->results, count - 1), "proof");
    proof->path = queue_path(queue, job, WORK_PROOF_FILE);
    proof->name =
        text_printf("%" PRIu64 "-%lld.proof", job->line.exponent, field_integer(facts, "power"));
}

static void plan_start_value(struct visit *visit, const struct queue *queue, const struct job *job)
{
    visit->start_values[visit->start_value_count++] = (struct transfer){
        .job = job->id,
        .path = queue_path(queue, job, "."),
        .name = worktodo_start_value_name(job->line.exponent),
        .size = proof_residue_size(job->line.exponent),
    };
}

static struct visit *plan_visit(struct folder *folder)
{
    const struct queue *queue = folder->queue;
    struct visit *visit = memory_new(1, sizeof *visit);
    visit->folder = queue->config->work_folder;
    visit->worktodo = &folder->worktodo;
    visit->results = json_array();
    visit->finished = mirror_finished(&folder->mirror, VISIT_JOBS_MAX, folder->scheduler->leaving);

    const struct job *job = TAILQ_FIRST(&queue->outbox);
    for (size_t i = 0; job && i < VISIT_JOBS_MAX; i++, job = TAILQ_NEXT(job, link))
        if (!job_is_offline(job))
            plan_delivery(visit, queue, job);
    TAILQ_FOREACH (job, &queue->waiting, link)
        if (job->held && job_is_waiting(job) && visit->start_value_count < VISIT_JOBS_MAX)
            plan_start_value(visit, queue, job);
    return visit;
}

static void note_delivery(struct folder *folder, const struct visit *visit,
                          const struct transfer *proof)
{
    struct queue *queue = folder->queue;
    struct job *job = queue_find(queue, proof->job);
    if (!job || !visit->has_appended)
        return;
    bool has_changed = proof->is_done || job->accepted < json_array_size(job->results);
    job->accepted = json_array_size(job->results);
    if (proof->is_done)
        job->has_proof = false;

    if (job->has_proof || visit->outcome != WORKTODO_DONE) {
        if (has_changed)
            queue_save(queue, job, NULL, NULL);
        return;
    }
    if (!job->results && !folder->scheduler->leaving)
        log_notice("%s: owld cannot give its assignment back from a work folder",
                   workline_describe(&job->line).chars);
    queue_retire(queue, job, NULL, NULL, NULL);
}

static void note_start_value(struct queue *queue, const struct transfer *start_value)
{
    struct job *job = queue_find(queue, start_value->job);
    if (!job || !start_value->is_done)
        return;
    job->held = false;
    queue_save(queue, job, NULL, NULL);
}

static void tell_of_trouble(struct folder *folder, const struct visit *visit)
{
    const struct queue *queue = folder->queue;
    struct notices *notices = queue->events->notices;
    double now = loop_now(queue->loop);
    if (!visit->locked)
        folder->locked_since = 0;
    else if (folder->locked_since == 0)
        folder->locked_since = now;
    bool is_stuck =
        visit->locked && now > folder->locked_since + lock_patience * queue->config->retry_seconds;

    folder->has_failed = visit->has_failed || is_stuck;
    if (visit->has_failed)
        notice_set(notices, "work-folder",
                   "The work folder %s: %s\nNothing is lost: owld keeps trying.", visit->folder,
                   visit->err.text);
    else if (is_stuck)
        notice_set(notices, "work-folder",
                   "%s/%s stays locked. If no program is using it, delete %s.lck.", visit->folder,
                   visit->locked, visit->locked);
    else
        notice_clear(notices, "work-folder");

    if (visit->news.keys && visit->news.bad_lines)
        notice_set(notices, "work-lines", "%s in %s/" WORKTODO_FILE " cannot be run; the first: %s",
                   text_count(visit->news.bad_lines, "line").chars, visit->folder,
                   visit->news.reason.text);
    else if (visit->news.keys)
        notice_clear(notices, "work-lines");
}

static void run_visit(void *data)
{
    struct folder *folder = data;
    visit_run(folder->visit);
}

static void on_visited(void *data)
{
    struct folder *folder = data;
    struct visit *visit = folder->visit;
    if (visit->news.keys) {
        json_decref(folder->keys);
        folder->keys = json_incref(visit->news.keys);
        folder->mirror.is_behind = true;
    }
    /* This comes first, as a job that has just finished may have its line in a new spelling. */
    if (folder->keys && folder->mirror.is_behind && !folder->scheduler->leaving)
        mirror_update(&folder->mirror, folder->keys);

    for (size_t i = 0; i < visit->proof_count; i++)
        note_delivery(folder, visit, &visit->proofs[i]);
    for (size_t i = 0; i < visit->start_value_count; i++)
        note_start_value(folder->queue, &visit->start_values[i]);
    tell_of_trouble(folder, visit);
    folder->is_current = visit->outcome == WORKTODO_DONE;

    visit_free(visit);
    folder->visit = NULL;
    folder->next_visit = loop_now(folder->queue->loop) + visit_interval;
    loop_changed(folder->queue->loop);
}

static bool update(struct source *source)
{
    struct folder *folder = (struct folder *)source;
    struct loop *loop = folder->queue->loop;
    bool is_busy = folder->visit || folder->mirror.is_adding;
    if (!is_busy && !loop->stopping && loop_now(loop) >= folder->next_visit) {
        folder->visit = plan_visit(folder);
        loop_offload(loop, run_visit, on_visited, folder);
    }
    return true;
}

static bool is_settled(const struct source *source)
{
    const struct folder *folder = (const struct folder *)source;
    if (folder->visit || folder->mirror.is_adding)
        return false;
    return folder->has_failed || (folder->is_current && !folder->queue->outbox_count);
}

static void stop(struct source *source)
{
    (void)source;
}

struct source *folder_source(const struct scheduler *scheduler)
{
    static struct folder folder;
    struct queue *queue = scheduler->cards->queue;
    folder = (struct folder){
        .source = {.update = update, .is_settled = is_settled, .stop = stop},
        .scheduler = scheduler,
        .queue = queue,
        .mirror = {queue, scheduler->cards, json_object()},
    };
    return &folder.source;
}
