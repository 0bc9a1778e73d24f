#include "daemon/primenet/resend.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/store.h"
#include "daemon/primenet/receipt.h"

struct reopening {
    struct primenet *client;
    completion *done;
    void *data;
    struct job_list jobs;
    struct error err;
    int rc;
};

static struct text notice_key(const struct job *job)
{
    return text_printf("refused-%" PRIu64, job->id);
}

static int reopen_one(struct reopening *reopening, uint64_t id)
{
    const struct state *state = reopening->client->queue->state;
    struct job *job = state_load_job(state, TRAY_REFUSED, id, &reopening->err);
    if (!job)
        return -1;
    receipt_reopen(job);
    struct job_change change = {id, TRAY_REFUSED, TRAY_FINISHED, job_to_json(job)};
    int rc = state_apply(state, &change, &reopening->err);
    json_decref(change.fields);
    if (change.from != TRAY_FINISHED) {
        job_free(job);
        return -1;
    }
    job->tray = job->sync.stored = TRAY_FINISHED;
    TAILQ_INSERT_TAIL(&reopening->jobs, job, link);
    return rc < 0 ? rc : store_remove(state->notices, notice_key(job).chars, &reopening->err);
}

static void reopen(void *data)
{
    struct reopening *reopening = data;
    struct id_list list;
    reopening->rc =
        state_list(reopening->client->queue->state, TRAY_REFUSED, &list, &reopening->err);
    for (size_t i = 0; i < list.count; i++)
        if (reopen_one(reopening, list.ids[i]) < 0)
            reopening->rc = -1;
    free(list.ids);
}

static void reopened(void *data)
{
    struct reopening *reopening = data;
    struct primenet *client = reopening->client;
    for (struct job *job; (job = TAILQ_FIRST(&reopening->jobs));) {
        TAILQ_REMOVE(&reopening->jobs, job, link);
        notice_clear(client->notices, notice_key(job).chars);
        client->queue->refused_count--;
        client->queue->outbox_count++;
        queue_link(client->queue, job);
    }
    client->is_reopening = false;
    reopening->done(reopening->data, reopening->rc < 0 ? &reopening->err : NULL);
    free(reopening);
}

void primenet_reopen_refused(struct primenet *client, completion *done, void *data)
{
    if (!client->started || client->is_reopening) {
        done(data, NULL);
        return;
    }
    client->is_reopening = true;
    struct reopening *reopening = memory_new(1, sizeof *reopening);
    *reopening = (struct reopening){client, done, data};
    TAILQ_INIT(&reopening->jobs);
    loop_offload(client->loop, reopen, reopened, reopening);
}
