/* Taking refused results back into the outbox, at the operator's word. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/store.h"
#include "daemon/jobs/queue_sync.h"
#include "daemon/primenet/client.h"
#include "daemon/primenet/primenet.h"
#include "daemon/report/notices.h"

struct reopening {
    struct daemon *daemon;
    queue_done *done;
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
    const struct state *state = reopening->daemon->state;
    struct job *job = state_load_job(state, PLACE_REFUSED, id, &reopening->err);
    if (!job)
        return -1;
    outbox_forget_refusal(job);
    struct job_change change = {id, PLACE_REFUSED, PLACE_FINISHED, job_to_json(job)};
    int rc = state_apply(state, &change, &reopening->err);
    json_decref(change.fields);
    if (change.from != PLACE_FINISHED) {
        job_free(job);
        return -1;
    }
    job->place = job->sync.stored = PLACE_FINISHED;
    TAILQ_INSERT_TAIL(&reopening->jobs, job, link);
    return rc < 0 ? rc : store_remove(state->notices, notice_key(job).chars, &reopening->err);
}

static void reopen(void *data)
{
    struct reopening *reopening = data;
    struct id_list list;
    reopening->rc = state_list(reopening->daemon->state, PLACE_REFUSED, &list, &reopening->err);
    for (size_t i = 0; i < list.count; i++)
        if (reopen_one(reopening, list.ids[i]) < 0)
            reopening->rc = -1;
    free(list.ids);
}

static void reopened(void *data)
{
    struct reopening *reopening = data;
    struct daemon *daemon = reopening->daemon;
    for (struct job *job; (job = TAILQ_FIRST(&reopening->jobs));) {
        TAILQ_REMOVE(&reopening->jobs, job, link);
        notice_clear(daemon, notice_key(job).chars);
        daemon->queue.refused_count--;
        daemon->queue.outbox_count++;
        queue_link(daemon, job);
    }
    daemon->primenet->reopening = false;
    reopening->done(reopening->data, reopening->rc < 0 ? &reopening->err : NULL);
    free(reopening);
}

void primenet_reopen_refused(struct daemon *daemon, queue_done *done, void *data)
{
    if (!daemon->primenet || daemon->primenet->reopening) {
        done(data, NULL);
        return;
    }
    daemon->primenet->reopening = true;
    struct reopening *reopening = memory_new(1, sizeof *reopening);
    *reopening = (struct reopening){daemon, done, data};
    TAILQ_INIT(&reopening->jobs);
    daemon_offload(daemon, reopen, reopened, reopening);
}
