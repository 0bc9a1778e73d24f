#include "daemon/jobs/load.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "daemon/jobs/crash.h"

struct loading {
    struct queue *queue;
    size_t count;
    struct loaded {
        uint64_t id;
        struct job *job;
        struct error err;
    } entries[OUTBOX_WINDOW];
};

void queue_pass_over(struct queue *queue, uint64_t id, const struct error *err)
{
    queue->has_passed_over = true;
    notice_set(queue->events->notices, text_printf("unreadable-%" PRIu64, id).chars,
               "Job %" PRIu64 " is left out, and its folder untouched: %s", id, err->text);
}

static void park_if_it_crashes(struct queue *queue, struct job *job)
{
    double parked_seconds = queue->config->retry_seconds * JOB_PARKED_RETRIES;
    if (crash_take_blame(queue->state->trays[TRAY_RUNNING], state_folder_name(job->id).chars))
        job_park(job, "it has crashed owld twice, most likely inside the driver",
                 loop_now(queue->loop) + parked_seconds);
}

static void load_waiting(struct queue *queue, enum tray tray, const struct id_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        struct error err;
        struct job *job = state_load_job(queue->state, tray, list->ids[i], &err);
        if (!job) {
            queue_pass_over(queue, list->ids[i], &err);
            continue;
        }
        job->has_earlier_work = state_has_work(queue->state, tray, job->id);
        queue_link(queue, job);
        if (job->results || job->finished) /* cut off on its way to the outbox */
            queue_move(queue, job, TRAY_FINISHED);
        else if (tray == TRAY_RUNNING)
            park_if_it_crashes(queue, job);
    }
}

/* A crash may have fallen between storing a discovery and telling of it. */
static void tell_again(struct queue *queue, struct job *job)
{
    if (job->news)
        queue_save_findings(queue, job);
}

static void take_saved_results(const struct queue *queue, struct job *job)
{
    struct result saved[WORK_MAX_RESULTS];
    size_t count = state_read_saved_results(queue->state, job, saved);
    for (size_t i = 0; i < count; i++)
        job_take_finding(job, job_result_line(queue->config, &job->line, &saved[i]), false);
}

/* Once all are loaded, as a factor ends others. One that is only in a checkpoint would otherwise be
 * lost with its job, if that were removed before it ran again. */
static void recover_findings(struct queue *queue, const struct id_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        struct job *job = queue_find(queue, list->ids[i]);
        if (!job)
            continue;
        if (job->has_earlier_work && job_is_waiting(job))
            take_saved_results(queue, job);
        tell_again(queue, job);
    }
}

/* A crash may have fallen between storing a job's forerunner and noting that in the job. */
static void remind_origin(struct queue *queue, const struct job *forerunner)
{
    struct job *origin = queue_find(queue, forerunner->origin);
    if (!origin || !job_is_waiting(origin) || origin->forwarded)
        return;
    for (size_t i = 0; i < json_array_size(forerunner->results); i++)
        job_take_finding(origin, json_deep_copy(json_array_get(forerunner->results, i)), true);
    origin->forwarded = json_array_size(origin->findings.final);
    queue_save(queue, origin, NULL, NULL);
}

int queue_load(struct queue *queue, struct error *err)
{
    int rc = 0;
    struct id_list lists[TRAY_FINISHED + 1] = {0};
    for (size_t tray = TRAY_QUEUED; tray <= TRAY_FINISHED && rc == 0; tray++) {
        const struct id_list *list = &lists[tray];
        rc = state_list(queue->state, (enum tray)tray, &lists[tray], err);
        if (list->count && list->ids[list->count - 1] >= queue->next_id)
            queue->next_id = list->ids[list->count - 1] + 1;
    }
    queue->backlog = lists[TRAY_FINISHED];
    queue->outbox_count = queue->backlog.count;
    if (rc == 0) {
        load_waiting(queue, TRAY_RUNNING, &lists[TRAY_RUNNING]);
        load_waiting(queue, TRAY_QUEUED, &lists[TRAY_QUEUED]);
    }
    recover_findings(queue, &lists[TRAY_RUNNING]);
    recover_findings(queue, &lists[TRAY_QUEUED]);
    free(lists[TRAY_RUNNING].ids);
    free(lists[TRAY_QUEUED].ids);
    return rc;
}

static void load_outbox(void *data)
{
    struct loading *loading = data;
    for (struct loaded *entry = loading->entries; entry < loading->entries + loading->count;
         entry++)
        entry->job = state_load_job(loading->queue->state, TRAY_FINISHED, entry->id, &entry->err);
}

static void on_outbox_loaded(void *data)
{
    struct loading *loading = data;
    struct queue *queue = loading->queue;
    for (const struct loaded *entry = loading->entries; entry < loading->entries + loading->count;
         entry++) {
        if (!entry->job) {
            queue->outbox_count--;
            queue_pass_over(queue, entry->id, &entry->err);
            continue;
        }
        queue_link(queue, entry->job);
        remind_origin(queue, entry->job);
        tell_again(queue, entry->job);
    }
    free(loading);
    queue->loading = false;
    loop_changed(queue->loop);
}

void queue_fill_outbox(struct queue *queue)
{
    if (queue->loading || queue->backlog_next == queue->backlog.count ||
        queue->outbox_loaded >= queue->outbox_window / 2)
        return;
    struct loading *loading = memory_new(1, sizeof *loading);
    loading->queue = queue;
    while (loading->count < OUTBOX_WINDOW && queue->backlog_next < queue->backlog.count)
        loading->entries[loading->count++].id = queue->backlog.ids[queue->backlog_next++];
    queue->loading = true;
    loop_offload(queue->loop, load_outbox, on_outbox_loaded, loading);
}
