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
    notice_set(queue->events->notices, text_printf("unreadable-%" PRIu64, id).chars,
               "Job %" PRIu64 " is left out, and its folder untouched: %s", id, err->text);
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
        queue_link(queue, job);
        if (job->results || job->finished) /* cut off on its way to the outbox */
            queue_move(queue, job, TRAY_FINISHED);
        else if (tray == TRAY_RUNNING &&
                 crash_take_blame(queue->state->trays[tray], state_folder_name(job->id).chars))
            job_park(job, "it has crashed owld twice, most likely inside the driver",
                     loop_now(queue->loop) + queue->config->retry_seconds * JOB_PARKED_RETRIES);
    }
}

int queue_load(struct queue *queue, struct error *err)
{
    int rc = 0;
    struct id_list lists[TRAY_COUNT] = {0};
    for (size_t tray = TRAY_QUEUED; tray < TRAY_COUNT && rc == 0; tray++) {
        const struct id_list *list = &lists[tray];
        rc = state_list(queue->state, (enum tray)tray, &lists[tray], err);
        if (list->count && list->ids[list->count - 1] >= queue->next_id)
            queue->next_id = list->ids[list->count - 1] + 1;
    }
    if (rc == 0) {
        load_waiting(queue, TRAY_RUNNING, &lists[TRAY_RUNNING]);
        load_waiting(queue, TRAY_QUEUED, &lists[TRAY_QUEUED]);
    }
    queue->backlog = lists[TRAY_FINISHED];
    queue->outbox_count = queue->backlog.count;
    queue->refused_count = lists[TRAY_REFUSED].count;
    for (size_t tray = 0; tray < TRAY_COUNT; tray++)
        if (tray != TRAY_FINISHED)
            free(lists[tray].ids);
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
        queue->outbox_count -= !entry->job;
        if (entry->job)
            queue_link(queue, entry->job);
        else
            queue_pass_over(queue, entry->id, &entry->err);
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
