#include "daemon/history/history.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/record.h"
#include "daemon/history/rows.h"
#include "daemon/jobs/load.h"

/* Job numbers must not be used again, even if the database cannot be read for a while. */
#define LAST_JOB_FILE "last-job"
static const struct record_format last_job_format = {"last-job", 1, 1 << 10};

#define NOTICE_KEY "history"

static const enum tray trays[] = {TRAY_REFUSED, TRAY_WITHHELD, TRAY_REPORTED};

static const double filing_interval = 1;
enum { BATCH_SIZE = 2000 };

struct filing {
    struct errand errand;
    struct history *history;
    struct id_list ids[TRAY_COUNT];
    struct job_list retired; /* those that are still in memory, so that their work counts as done */
    uint64_t last_job;

    uint64_t unreadable;
    struct error why_unreadable;
    int rc;
    struct error err;
};

static void do_errand(void *data)
{
    struct history *history = data;
    history->errand->work(history->errand, &history->database);
}

static void start_errand(struct history *history);

static void on_errand_done(void *data)
{
    struct history *history = data;
    history->errand->done(history->errand);
    history->errand = NULL;
    start_errand(history);
}

static void start_errand(struct history *history)
{
    if (history->errand || STAILQ_EMPTY(&history->errands))
        return;
    history->errand = STAILQ_FIRST(&history->errands);
    STAILQ_REMOVE_HEAD(&history->errands, link);
    loop_offload(history->queue->loop, do_errand, on_errand_done, history);
}

void history_run(struct history *history, struct errand *errand)
{
    STAILQ_INSERT_TAIL(&history->errands, errand, link);
    start_errand(history);
}

static size_t read_folders(struct filing *filing, const struct state *state, struct job **jobs)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(trays); i++) {
        const struct id_list *list = &filing->ids[trays[i]];
        for (size_t j = 0; j < list->count; j++) {
            struct error err;
            struct job *job = state_load_job(state, trays[i], list->ids[j], &err);
            if (job && job->results) {
                if (!job->milestones)
                    job->milestones = state_read_milestones(state, trays[i], job->id);
                jobs[count++] = job;
            } else if (job) {
                job_free(job);
            } else if (err.code != ENOENT) { /* or it has been sent again */
                filing->unreadable = list->ids[j];
                filing->why_unreadable = err;
            }
        }
    }
    return count;
}

static int delete_folders(const struct state *state, struct job *const *jobs, size_t count,
                          struct error *err)
{
    for (size_t i = 0; i < count; i++) {
        if (jobs[i]->tray == TRAY_REFUSED || job_keeps_files(jobs[i]))
            continue;
        if (state_discard(state, jobs[i]->tray, jobs[i]->id, err) < 0)
            return -1;
    }
    return state_sync_tray(state, TRAY_WITHHELD, err); /* or one might be sent twice */
}

static int file_jobs(struct filing *filing, struct database *database, struct job *const *jobs,
                     size_t count)
{
    struct error *err = &filing->err;
    json_t *fields = json_pack("{sI}", "job", (json_int_t)filing->last_job);
    int rc = record_save(database->state->dir, LAST_JOB_FILE, NULL, &last_job_format, fields, NULL,
                         0, err);
    json_decref(fields);
    if (rc < 0 || database_connect(database, true, err) < 0)
        return -1;
    if (rows_store(database, TABLE_JOBS, jobs, count, err) < 0)
        return -1;
    return delete_folders(database->state, jobs, count, err);
}

static void file(struct errand *errand, struct database *database)
{
    struct filing *filing = (struct filing *)errand;
    size_t most = 0;
    for (size_t tray = 0; tray < TRAY_COUNT; tray++)
        most += filing->ids[tray].count;
    struct job **jobs = memory_new(most, sizeof(struct job *));
    size_t count = read_folders(filing, database->state, jobs);
    filing->rc = file_jobs(filing, database, jobs, count);
    for (size_t i = 0; i < count; i++)
        job_free(jobs[i]);
    free(jobs);
}

static void tell_trouble(const struct history *history, const struct error *err)
{
    const char *advice = "";
    if (err->kind == ERROR_DAMAGED)
        advice = "\n  Stop owld, and restore that file or move it away.";
    notice_set(history->queue->events->notices, NOTICE_KEY,
               "Past results stay in folders for now: %s%s", err->text, advice);
}

static void on_filed(struct errand *errand)
{
    struct filing *filing = (struct filing *)errand;
    struct history *history = filing->history;
    struct queue *queue = history->queue;
    for (struct job *job; (job = TAILQ_FIRST(&filing->retired));) {
        TAILQ_REMOVE(&filing->retired, job, link);
        queue_discard(queue, job);
    }
    if (filing->unreadable)
        queue_pass_over(queue, filing->unreadable, &filing->why_unreadable);
    if (filing->rc < 0) {
        tell_trouble(history, &filing->err);
        history->next_filing = loop_now(queue->loop) + queue->config->retry_seconds;
    } else {
        notice_clear(queue->events->notices, NOTICE_KEY);
    }
    for (size_t tray = 0; tray < TRAY_COUNT; tray++) {
        for (size_t i = 0; i < filing->ids[tray].count && filing->rc < 0; i++)
            id_list_add(&history->unfiled[tray], filing->ids[tray].ids[i]);
        free(filing->ids[tray].ids);
    }
    history->is_filing = false;
    free(filing);
    loop_changed(queue->loop);
}

static size_t count_unfiled(const struct history *history)
{
    size_t count = 0;
    for (size_t tray = 0; tray < TRAY_COUNT; tray++)
        count += history->unfiled[tray].count;
    return count;
}

void history_update(struct history *history)
{
    struct queue *queue = history->queue;
    /* The first filing marks an upgrade as done, so what that has changed must be on the disk. */
    if (history->is_new && (queue->writes || !LIST_EMPTY(&queue->failures)))
        return;
    history->is_new = false;
    if (history->is_filing || queue->loop->stopping || loop_now(queue->loop) < history->next_filing)
        return;
    if (TAILQ_EMPTY(&queue->retired) && !count_unfiled(history))
        return;

    struct filing *filing = memory_new(1, sizeof *filing);
    *filing = (struct filing){{file, on_filed}, history, .last_job = queue->next_id - 1};
    TAILQ_INIT(&filing->retired);
    TAILQ_CONCAT(&filing->retired, &queue->retired, link);
    const struct job *job;
    TAILQ_FOREACH (job, &filing->retired, link)
        id_list_add(&filing->ids[job->tray], job->id);
    for (size_t tray = 0; tray < TRAY_COUNT; tray++) {
        id_list_move(&history->unfiled[tray], &filing->ids[tray], BATCH_SIZE);
        id_list_sort(&filing->ids[tray]);
    }

    if (!count_unfiled(history))
        history->next_filing = loop_now(queue->loop) + filing_interval;
    history->is_filing = true;
    history_run(history, &filing->errand);
}

static long long ask_number(struct database *database, const char *sql)
{
    json_t *rows = database_ask(database, sql, NULL, &(struct error){0});
    long long number = field_integer(json_array_get(rows, 0), "number");
    json_decref(rows);
    return number;
}

static uint64_t last_job(struct database *database)
{
    long long last = ask_number(database, "SELECT max(job) AS number FROM jobs");
    struct record record;
    if (record_load(database->state->dir, LAST_JOB_FILE, &last_job_format, &record,
                    &(struct error){0}) == 0) {
        last = MAX(last, field_integer(record.fields, "job"));
        record_free(&record);
    }
    return (uint64_t)last;
}

static size_t count_set_aside(struct history *history, enum tray tray)
{
    char *sql = memory_printf(
        "SELECT count(*) AS number FROM jobs WHERE tray != 'reported' AND tray = '%s'",
        state_tray_name(tray));
    size_t count = (size_t)ask_number(&history->database, sql);
    free(sql);
    for (size_t i = 0; i < history->unfiled[tray].count; i++)
        count += !rows_have(&history->database, history->unfiled[tray].ids[i]);
    return count;
}

int history_open(struct history *history, struct queue *queue, struct error *err)
{
    *history = (struct history){queue, .database = {queue->state}};
    history->is_new = faccessat(queue->state->dir, LAST_JOB_FILE, F_OK, 0) < 0;
    STAILQ_INIT(&history->errands);
    struct error trouble;
    if (database_connect(&history->database, false, &trouble) < 0)
        tell_trouble(history, &trouble);

    uint64_t last = last_job(&history->database);
    for (size_t i = 0; i < COUNT_OF(trays); i++) {
        struct id_list *list = &history->unfiled[trays[i]];
        if (state_list(queue->state, trays[i], list, err) < 0)
            return -1;
        if (list->count)
            last = MAX(last, list->ids[list->count - 1]);
    }
    queue->next_id = MAX(queue->next_id, last + 1);
    queue->refused_count = count_set_aside(history, TRAY_REFUSED);
    queue->withheld_count = count_set_aside(history, TRAY_WITHHELD);
    return 0;
}
