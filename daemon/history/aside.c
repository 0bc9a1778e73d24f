#include "daemon/history/aside.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/store.h"

enum { BATCH_SIZE = 500 };

void aside_withhold_offline(struct queue *queue)
{
    struct job *job = TAILQ_FIRST(&queue->outbox);
    while (job) {
        struct job *next = TAILQ_NEXT(job, link);
        if (job->is_local)
            queue_retire(queue, job, NULL, NULL, NULL);
        else if (job_is_offline(job) && (config_delivers(queue->config) || !job_keeps_files(job)))
            queue_withhold(queue, job);
        job = next;
    }
}

/* A recall under way, a page of one query at a time. */
struct recalling {
    struct errand errand;
    struct history *history;
    struct recall *recall;
    size_t query_index;

    struct job_list recalled; /* each with the tray that it came from in sync.stored */
    uint64_t next;
    int rc;
    struct error err;
};

static struct text notice_key(const struct job *job)
{
    return text_printf("refused-%" PRIu64, job->id);
}

/* A job that has no folder any more gets one, unless it is only to count as sent. */
static int recall_job(struct database *database, const struct recall *recall, struct job *job,
                      struct error *err)
{
    const struct state *state = database->state;
    struct job_change change = {job->id, TRAY_SCRATCH};
    if (state_has_folder(state, job->tray, job->id))
        change.from = job->tray;
    else
        job->has_proof = false;

    job->sync.stored = job->tray;
    job_approve(job);
    recall->prepare(job);
    bool is_over = job->accepted == json_array_size(job->results) && !job->has_proof;
    job->tray = change.to = is_over ? TRAY_REPORTED : TRAY_FINISHED;
    if (store_remove(state->notices, notice_key(job).chars, err) < 0)
        return -1;
    if (is_over && change.from == TRAY_SCRATCH)
        return 0;
    change.fields = job_to_json(job);
    int rc = state_apply(state, &change, err);
    json_decref(change.fields);
    return rc;
}

/* A crash can fall between moving a job's folder and changing its row. */
static bool is_recalled_already(const struct state *state, const struct job *job)
{
    return state_has_folder(state, TRAY_FINISHED, job->id) ||
           state_has_folder(state, TRAY_REPORTED, job->id);
}

static int update_rows(struct recalling *recalling, struct database *database, struct error *err)
{
    struct id_list unsent = {0};
    struct job *over[BATCH_SIZE], *job;
    size_t over_count = 0;
    TAILQ_FOREACH (job, &recalling->recalled, link) {
        if (job->tray == TRAY_REPORTED)
            over[over_count++] = job;
        else
            id_list_add(&unsent, job->id);
    }
    int rc = rows_store(database, TABLE_JOBS, over, over_count, err);
    if (rc == 0)
        rc = rows_delete(database, &unsent, err);
    free(unsent.ids);
    return rc;
}

static int recall_page(struct recalling *recalling, struct database *database, struct query *query)
{
    const struct recall *recall = recalling->recall;
    struct error *err = &recalling->err;
    if (query_open(database, query, err) < 0)
        return -1;
    struct job **jobs = query_jobs(database, query, &recalling->next, err);
    if (!jobs)
        return -1;
    int rc = 0;
    for (size_t i = 0; jobs[i]; i++) {
        struct job *job = jobs[i];
        bool is_wanted = job->tray == TRAY_REFUSED || !recall->only_refused;
        if (rc == 0 && is_wanted && !is_recalled_already(database->state, job)) {
            rc = recall_job(database, recall, job, err);
            if (rc == 0) {
                TAILQ_INSERT_TAIL(&recalling->recalled, job, link);
                continue;
            }
        }
        job_free(job);
    }
    free(jobs);
    if (update_rows(recalling, database, err) < 0)
        return -1;
    return rc;
}

static void recall_next(struct errand *errand, struct database *database)
{
    struct recalling *recalling = (struct recalling *)errand;
    struct query *query = &recalling->recall->queries[recalling->query_index];
    query->set_aside = true;
    query->limit = BATCH_SIZE;
    query->from = recalling->next;
    recalling->rc = recall_page(recalling, database, query);
    if (recalling->rc == 0 && !recalling->next && json_array_size(query->unreadable))
        recalling->rc = error_set(&recalling->err, ERROR_DAMAGED, "%s",
                                  json_string_value(json_array_get(query->unreadable, 0)));
    if (recalling->rc < 0 || !recalling->next)
        json_decref(query->unreadable);
}

static void take_back(struct history *history, struct job *job)
{
    struct queue *queue = history->queue;
    notice_clear(queue->events->notices, notice_key(job).chars);
    if (job->sync.stored == TRAY_REFUSED)
        queue->refused_count--;
    else
        queue->withheld_count--;
    job->sync.stored = job->tray;
    if (job->tray == TRAY_REPORTED) {
        id_list_add(&history->unfiled[TRAY_REPORTED], job->id);
        job_free(job);
        return;
    }
    queue->outbox_count++;
    queue_link(queue, job);
    if (queue_outbox_is_crowded(queue))
        queue_shelve(queue, job);
}

static void on_recalled(struct errand *errand)
{
    struct recalling *recalling = (struct recalling *)errand;
    struct recall *recall = recalling->recall;
    struct loop *loop = recalling->history->queue->loop;
    for (struct job *job; (job = TAILQ_FIRST(&recalling->recalled)); recall->count++) {
        TAILQ_REMOVE(&recalling->recalled, job, link);
        take_back(recalling->history, job);
    }
    loop_changed(loop);
    recalling->query_index += !recalling->next;
    if (recalling->rc == 0 && recalling->query_index < recall->query_count) {
        history_run(recalling->history, errand);
        return;
    }
    recall->done(recall->data, recalling->rc < 0 ? &recalling->err : NULL);
    free(recalling);
}

void aside_recall(struct history *history, struct recall *recall)
{
    struct recalling *recalling = memory_new(1, sizeof *recalling);
    *recalling = (struct recalling){{recall_next, on_recalled}, history, recall};
    TAILQ_INIT(&recalling->recalled);
    history_run(history, &recalling->errand);
}
