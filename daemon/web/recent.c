#include "daemon/web/recent.h"

#include "base/field.h"
#include "daemon/control/describe.h"
#include "daemon/control/figures.h"
#include "daemon/history/query.h"
#include "protocol/control.h"

enum { JOBS_SHOWN = 10 };

static const char totals_sql[] =
    "SELECT total(jobs) AS jobs, total(credit) AS credit, total(joules) AS joules,"
    " total(CASE WHEN day > strftime('%s', 'now') / 86400 - 30 THEN credit END) AS month_credit"
    " FROM totals";

/* Each of ECM's curves that finds one has a line of its own. */
static json_t *factors_of(const struct job *job)
{
    json_t *factors = json_array();
    for (size_t i = 0; i < json_array_size(job->results); i++)
        json_array_extend(factors, json_object_get(json_array_get(job->results, i), "factors"));
    return factors;
}

/* Only these fields are shown: a result line holds an assignment id, which is a credential. */
static json_t *describe(const struct job *job)
{
    const json_t *last = job_last_result(job);
    json_t *entry = describe_name(job);
    json_object_set_new(entry, "outcome", json_string(describe_outcome(job)));
    json_object_set_new(entry, "res64", text_if_any(field_text(last, "res64")));
    json_object_set_new(entry, "factors", factors_of(job));
    json_object_set_new(entry, "age_seconds", age_of(job->finished));
    json_object_set_new(entry, "credit", real_if(job->credit > 0, job->credit));
    json_object_set_new(entry, "state", json_string(describe_delivery(job)));
    return entry;
}

static json_t *list_jobs(struct database *database, struct error *err)
{
    struct query query = {.limit = JOBS_SHOWN, .newest_first = true};
    uint64_t next = 0;
    struct job **jobs = NULL;
    if (query_open(database, &query, err) == 0)
        jobs = query_jobs(database, &query, &next, err);
    json_decref(query.unreadable);
    if (!jobs)
        return NULL;
    json_t *list = json_array();
    for (struct job **job = jobs; *job; job++)
        json_array_insert_new(list, 0, describe(*job)); /* the newest first */
    query_free_jobs(jobs);
    return list;
}

void recent_read(struct database *database, json_t *details)
{
    struct error err;
    json_t *jobs = list_jobs(database, &err), *totals = NULL;
    if (jobs)
        totals = database_ask(database, totals_sql, NULL, &err);
    if (totals) {
        json_object_set(details, "recent", jobs);
        json_object_set(details, "totals", json_array_get(totals, 0));
    } else {
        json_object_set_new(details, "history_error", control_text(err.text));
    }
    json_decref(jobs);
    json_decref(totals);
}
