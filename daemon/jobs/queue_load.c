/* Reading jobs from the state directory: the queue at start-up, and the outbox as it is needed. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "daemon/cards/crash.h"
#include "daemon/jobs/queue_sync.h"
#include "daemon/report/notices.h"
#include "daemon/schedule/scheduler.h"

struct loading {
    struct daemon *daemon;
    size_t count;
    struct loaded {
        uint64_t id;
        struct job *job;
        struct error err;
    } entries[OUTBOX_WINDOW];
};

void queue_pass_over(struct daemon *daemon, uint64_t id, const struct error *err)
{
    notice_set(daemon, text_printf("unreadable-%" PRIu64, id).chars,
               "Job %" PRIu64 " is left out, and its folder untouched: %s", id, err->text);
}

static void load_waiting(struct daemon *daemon, enum job_place place, const struct id_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        struct error err;
        struct job *job = state_load_job(daemon->state, place, list->ids[i], &err);
        if (!job) {
            queue_pass_over(daemon, list->ids[i], &err);
            continue;
        }
        queue_link(daemon, job);
        if (job->results || job->finished) /* cut off on its way to the outbox */
            queue_move(daemon, job, PLACE_FINISHED);
        else if (place == PLACE_RUNNING &&
                 crash_take_blame(daemon->state->places[place], state_folder_name(job->id).chars))
            scheduler_park(daemon, job, "it has crashed owld twice, most likely inside the driver");
    }
}

int queue_load(struct daemon *daemon, struct error *err)
{
    struct queue *queue = &daemon->queue;
    TAILQ_INIT(&queue->waiting);
    TAILQ_INIT(&queue->outbox);
    queue->by_line = json_object();
    queue->next_id = 1;

    int rc = 0;
    struct id_list lists[PLACE_COUNT] = {0};
    for (size_t place = PLACE_QUEUED; place < PLACE_COUNT && rc == 0; place++) {
        const struct id_list *list = &lists[place];
        rc = state_list(daemon->state, (enum job_place)place, &lists[place], err);
        if (list->count && list->ids[list->count - 1] >= queue->next_id)
            queue->next_id = list->ids[list->count - 1] + 1;
    }
    if (rc == 0) {
        load_waiting(daemon, PLACE_RUNNING, &lists[PLACE_RUNNING]);
        load_waiting(daemon, PLACE_QUEUED, &lists[PLACE_QUEUED]);
    }
    queue->backlog = lists[PLACE_FINISHED];
    queue->outbox_count = queue->backlog.count;
    queue->refused_count = lists[PLACE_REFUSED].count;
    for (size_t place = 0; place < PLACE_COUNT; place++)
        if (place != PLACE_FINISHED)
            free(lists[place].ids);
    return rc;
}

static void load_outbox(void *data)
{
    struct loading *loading = data;
    for (struct loaded *entry = loading->entries; entry < loading->entries + loading->count;
         entry++)
        entry->job = state_load_job(loading->daemon->state, PLACE_FINISHED, entry->id, &entry->err);
}

static void on_outbox_loaded(void *data)
{
    struct loading *loading = data;
    struct daemon *daemon = loading->daemon;
    for (const struct loaded *entry = loading->entries; entry < loading->entries + loading->count;
         entry++) {
        daemon->queue.outbox_count -= !entry->job;
        if (entry->job)
            queue_link(daemon, entry->job);
        else
            queue_pass_over(daemon, entry->id, &entry->err);
    }
    free(loading);
    daemon->queue.loading = false;
    daemon_changed(daemon);
}

void queue_fill_outbox(struct daemon *daemon)
{
    struct queue *queue = &daemon->queue;
    if (queue->loading || queue->backlog_next == queue->backlog.count ||
        !daemon_uses_outbox(daemon) ||
        (queue->outbox_loaded > OUTBOX_WINDOW / 2 && !daemon->one_off))
        return;
    struct loading *loading = memory_new(1, sizeof *loading);
    loading->daemon = daemon;
    while (loading->count < OUTBOX_WINDOW && queue->backlog_next < queue->backlog.count)
        loading->entries[loading->count++].id = queue->backlog.ids[queue->backlog_next++];
    queue->loading = true;
    daemon_offload(daemon, load_outbox, on_outbox_loaded, loading);
}
