#include "daemon/history/query.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/memory.h"
#include "protocol/control.h"

/* Jobs move only forward through these while a query runs, so none is missed. */
static const enum tray trays[] = {TRAY_FINISHED, TRAY_REFUSED, TRAY_WITHHELD, TRAY_REPORTED};

/* The most folders that a page reads. */
enum { LOOSE_MAX = 10000 };

#define FEW_ROWS "30000"
#define EXPONENT_FITS "exponent BETWEEN :least AND :most"
#define TIME_FITS "finished BETWEEN :since AND :until"

static void note_unreadable(struct query *query, const struct error *err)
{
    json_array_append_new(query->unreadable, control_text(err->text));
}

static bool is_wanted(const struct query *query, enum tray tray)
{
    if (tray == TRAY_REPORTED)
        return !query->unsent && !query->set_aside;
    return tray != TRAY_FINISHED || !query->set_aside;
}

static int list_folders(const struct state *state, const struct query *query, struct id_list *all,
                        struct error *err)
{
    int rc = 0;
    for (size_t i = 0; i < COUNT_OF(trays) && rc == 0; i++) {
        struct id_list list = {0};
        if (is_wanted(query, trays[i]))
            rc = state_list(state, trays[i], &list, err);
        for (size_t j = 0; j < list.count; j++)
            if (list.ids[j] >= MAX(query->from, query->jobs.first))
                id_list_add(all, list.ids[j]);
        free(list.ids);
    }
    id_list_sort(all);
    return rc;
}

/* NULL unless it has results. */
static struct job *read_folder(const struct state *state, struct query *query, uint64_t id)
{
    for (size_t i = 0; i < COUNT_OF(trays); i++) {
        struct error err;
        struct job *job = state_load_job(state, trays[i], id, &err);
        if (job && job->results)
            return job;
        if (job) {
            job_free(job);
            return NULL;
        }
        if (err.code != ENOENT || state_has_folder(state, trays[i], id)) {
            note_unreadable(query, &err);
            return NULL;
        }
    }
    return NULL;
}

static json_t *ask_about(struct database *database, const struct query *query, const char *select,
                         const char *condition, const char *ending)
{
    char *sql = memory_printf("%s FROM jobs WHERE %s%s", select, condition, ending);
    json_t *values = query_values(query);
    json_t *rows = database_ask(database, sql, values, &(struct error){0});
    json_t *row = json_incref(json_array_get(rows, 0));
    json_decref(rows);
    json_decref(values);
    free(sql);
    return row;
}

static bool is_narrow(struct database *database, const struct query *query, const char *condition)
{
    json_t *beyond = ask_about(database, query, "SELECT 1", condition, " LIMIT 1 OFFSET " FEW_ROWS);
    json_decref(beyond);
    return beyond == NULL;
}

/* This reads all the span from its index, so it is spared if the search would start within it. */
static void find_first_fit(struct database *database, struct query *query, const char *span)
{
    const char *at_start = " AND job = (SELECT min(job) FROM jobs)";
    json_t *row = ask_about(database, query, "SELECT 1", span, at_start);
    if (!row)
        row = ask_about(database, query, "SELECT min(+job) AS first", span, "");
    query->first_fit = (uint64_t)field_integer(row, "first");
    json_decref(row);
}

/* SQLite cannot tell a narrow span from a wide one. A narrow one is best read from its index, and
 * sorted. A wide one is best read in the order of the numbers, from the first that is in it. The
 * newest jobs are found in the index of times, which has all that a filter looks at. */
static void plan(struct database *database, struct query *query)
{
    query->lead = LEAD_BY_NUMBER;
    query->first_fit = 0;
    if (query->exponents.last && is_narrow(database, query, EXPONENT_FITS)) {
        query->lead = LEAD_BY_EXPONENT;
    } else if (query->finished.last && is_narrow(database, query, TIME_FITS)) {
        query->lead = LEAD_BY_TIME;
    } else if (query->newest_first) {
        query->lead = query->jobs.last ? LEAD_BY_NUMBER : LEAD_BY_TIME;
    } else if ((query->finished.last || query->exponents.last) && !query->from) {
        find_first_fit(database, query, query->exponents.last ? EXPONENT_FITS : TIME_FITS);
    }
}

int query_open(struct database *database, struct query *query, struct error *err)
{
    struct error trouble;
    if (!query->unreadable)
        query->unreadable = json_array();
    if (database_connect(database, false, &trouble) < 0 && !query->from)
        note_unreadable(query, &trouble);

    plan(database, query);

    struct id_list folders = {0};
    int rc = list_folders(database->state, query, &folders, err);
    query->loose_end = 0;
    if (!query->newest_first && folders.count > LOOSE_MAX) {
        query->loose_end = folders.ids[LOOSE_MAX];
        folders.count = LOOSE_MAX;
    }
    struct job **jobs = memory_new(folders.count + 1, sizeof(struct job *));
    size_t count = 0;
    for (size_t i = 0; i < folders.count; i++) {
        if (rows_have(database, folders.ids[i]))
            continue;
        jobs[count] = read_folder(database->state, query, folders.ids[i]);
        count += jobs[count] != NULL;
    }
    if (rc == 0)
        rc = database_run(database, "DELETE FROM loose", err);
    if (rc == 0)
        rc = rows_store(database, TABLE_LOOSE, jobs, count, err);
    query_free_jobs(jobs);
    free(folders.ids);
    return rc;
}

/* A leading + keeps SQLite from using the column's index. */
static void require(char **condition, bool applies, bool uses_index, const char *more)
{
    if (!applies)
        return;
    char *both = memory_printf("%s AND %s%s", *condition, uses_index ? "" : "+", more);
    free(*condition);
    *condition = both;
}

char *query_condition(const struct query *query)
{
    bool is_unsent = query->unsent || query->set_aside;
    bool by_number = query->lead == LEAD_BY_NUMBER;
    bool by_card_or_kind = by_number && !is_unsent && !query->jobs.last;
    char *condition = memory_printf("1");
    require(&condition, query->from, by_number, "job >= :from");
    require(&condition, query->loose_end, by_number, "job < :loose_end");
    require(&condition, query->jobs.last, true,
            "(job BETWEEN :first_job AND :last_job OR origin BETWEEN :first_job AND :last_job)");
    require(&condition, query->exponents.last, query->lead == LEAD_BY_EXPONENT, EXPONENT_FITS);
    require(&condition, query->finished.last, query->lead == LEAD_BY_TIME, TIME_FITS);
    require(&condition, *query->card.chars, by_card_or_kind && !query->kind, "card = :card");
    require(&condition, query->kind, by_card_or_kind, "kind = :kind");
    require(&condition, is_unsent, true, "tray != 'reported'");
    require(&condition, query->set_aside, true, "tray != 'finished'");
    require(&condition, query->skips_local, true, "json_extract(rest, '$.local') IS NOT 1");
    return condition;
}

json_t *query_values(const struct query *query)
{
    return json_pack("{sI sI sI sI sI sI sI sI ss* ss* sI}", "from", (json_int_t)query->from,
                     "loose_end", (json_int_t)query->loose_end, "first_job",
                     (json_int_t)query->jobs.first, "last_job", (json_int_t)query->jobs.last,
                     "least", (json_int_t)query->exponents.first, "most",
                     (json_int_t)query->exponents.last, "since", (json_int_t)query->finished.first,
                     "until", (json_int_t)query->finished.last, "card", query->card.chars, "kind",
                     query->kind, "limit", (json_int_t)query->limit);
}

static const char *index_to_use(const struct query *query)
{
    return query->newest_first && query->lead == LEAD_BY_TIME ? "INDEXED BY by_time" : "";
}

/* The page is chosen from an index alone, and only then read. */
sqlite3_stmt *query_select(struct database *database, const struct query *query,
                           const char *columns, struct error *err)
{
    const char *keys = "job", *page_order = "job", *leading_order = "";
    if (query->newest_first) {
        keys = "job, finished";
        page_order = "finished DESC, job DESC";
        leading_order = "finished,";
    }
    struct text bound = {""};
    if (query->first_fit)
        bound = text_printf(" AND job >= %" PRIu64, query->first_fit);
    char *condition = query_condition(query);
    char *sql = memory_printf(
        "WITH page AS (SELECT %s FROM jobs %s WHERE %s%s UNION ALL SELECT %s FROM loose WHERE %s"
        "  ORDER BY %s LIMIT :limit)"
        " SELECT %s FROM (SELECT jobs.* FROM page CROSS JOIN jobs USING (job)"
        "  UNION ALL SELECT loose.* FROM page CROSS JOIN loose USING (job))"
        " ORDER BY %s ifnull(origin, job), origin IS NULL, job",
        keys, index_to_use(query), condition, bound.chars, keys, condition, page_order, columns,
        leading_order);
    json_t *values = query_values(query);
    sqlite3_stmt *statement = database_prepare(database, sql, values, err);
    json_decref(values);
    free(sql);
    free(condition);
    return statement;
}

uint64_t query_next(const struct query *query, size_t count, uint64_t highest)
{
    return count == query->limit ? highest + 1 : query->loose_end;
}

struct job **query_jobs(struct database *database, struct query *query, uint64_t *next,
                        struct error *err)
{
    sqlite3_stmt *statement = query_select(database, query, "*", err);
    if (!statement)
        return NULL;
    struct job **jobs = memory_new(query->limit + 1, sizeof(struct job *));
    size_t rows = 0, count = 0;
    uint64_t highest = 0;
    int rc;
    for (; (rc = database_step(database, statement, err)) > 0; rows++) {
        struct error trouble;
        json_t *row = database_row(statement);
        highest = MAX(highest, (uint64_t)field_integer(row, "job"));
        jobs[count] = row_to_job(row, &trouble);
        if (jobs[count])
            count++;
        else
            note_unreadable(query, &trouble);
        json_decref(row);
    }
    sqlite3_finalize(statement);
    *next = query_next(query, rows, highest);
    if (rc == 0)
        return jobs;
    query_free_jobs(jobs);
    return NULL;
}

void query_free_jobs(struct job **jobs)
{
    for (size_t i = 0; jobs && jobs[i]; i++)
        job_free(jobs[i]);
    free(jobs);
}
