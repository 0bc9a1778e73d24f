#include "daemon/control/lookback.h"

#include <stdlib.h>

#include "base/field.h"
#include "base/memory.h"
#include "daemon/control/describe.h"
#include "daemon/control/selection.h"
#include "daemon/history/totals.h"
#include "daemon/schedule/forecast.h"

enum { USUAL_LAST = 20, LAST_MAX = 10000, SHOWN_MAX = 100 };

struct asking {
    struct errand errand;
    struct request *request;
    const struct cards *cards;
    struct query query;

    const char *by; /* history's */
    json_t *groups;
    json_t *waiting; /* show's: the entries of the jobs that are not finished */

    struct job **jobs; /* NULL after a failure */
    struct error err;
};

static void find_jobs(struct asking *asking, struct database *database)
{
    uint64_t next = 0;
    if (query_open(database, &asking->query, &asking->err) == 0)
        asking->jobs = query_jobs(database, &asking->query, &next, &asking->err);
}

static void start(struct request *request, struct asking asked)
{
    const struct lookback *lookback = request->context;
    struct asking *asking = memory_new(1, sizeof *asking);
    *asking = asked;
    asking->request = request;
    asking->cards = lookback->cards;
    asking->query.newest_first = true;
    history_run(lookback->history, &asking->errand);
}

/* Takes over the reply, which is NULL after a failure. */
static void finish(struct asking *asking, json_t *reply)
{
    if (json_array_size(asking->query.unreadable))
        json_object_set(reply, "unreadable", asking->query.unreadable);
    if (reply)
        request_reply(asking->request, reply);
    else
        request_fail(asking->request, &asking->err);
    query_free_jobs(asking->jobs);
    json_decref(asking->query.unreadable);
    json_decref(asking->groups);
    json_decref(asking->waiting);
    free(asking);
}

/* ---- history ---- */

static void read_history(struct errand *errand, struct database *database)
{
    struct asking *asking = (struct asking *)errand;
    find_jobs(asking, database);
    if (asking->jobs)
        asking->groups = totals_ask(database, &asking->query, asking->by, &asking->err);
}

static json_t *sum_up(const json_t *groups)
{
    static const char *const counts[] = {"jobs", "errors", "discoveries"};
    static const char *const amounts[] = {"seconds", "joules", "credit"};
    json_t *sums = json_object();
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        long long count = 0;
        double amount = 0;
        for (size_t j = 0; j < json_array_size(groups); j++) {
            count += field_integer(json_array_get(groups, j), counts[i]);
            amount += field_real(json_array_get(groups, j), amounts[i]);
        }
        json_object_set_new(sums, counts[i], json_integer(count));
        json_object_set_new(sums, amounts[i], json_real(amount));
    }
    return sums;
}

static void number_cards(const struct cards *cards, json_t *groups)
{
    for (size_t i = 0; i < json_array_size(groups); i++) {
        json_t *group = json_array_get(groups, i);
        const struct gpu *gpu = cards_find(cards, field_text(group, "group"));
        if (gpu)
            json_object_set_new(group, "gpu", json_integer(gpu->device.number));
    }
}

static void answer_history(struct errand *errand)
{
    struct asking *asking = (struct asking *)errand;
    if (!asking->groups) {
        finish(asking, NULL);
        return;
    }
    json_t *jobs = json_array();
    for (size_t i = 0; asking->jobs[i]; i++)
        json_array_append_new(jobs, describe_finished(asking->cards, asking->jobs[i]));
    if (field_is(asking->request->fields, "by", "card"))
        number_cards(asking->cards, asking->groups);
    finish(asking, json_pack("{so ss sO so}", "jobs", jobs, "by", asking->by, "groups",
                             asking->groups, "totals", sum_up(asking->groups)));
}

static void request_history(struct request *request)
{
    const struct lookback *lookback = request->context;
    const json_t *fields = request->fields, *last = json_object_get(fields, "last");
    struct asking asked = {{read_history, answer_history}, .by = "kind"};
    if (!filter_read(request, lookback->cards, &asked.query))
        return;
    asked.query.limit = last ? (size_t)json_integer_value(last) : USUAL_LAST;
    if (json_object_get(fields, "by"))
        asked.by = field_text(fields, "by");

    if ((last && !json_is_integer(last)) || asked.query.limit > LAST_MAX)
        request_refuse(request, "\"last\" is a number of jobs up to %d", LAST_MAX);
    else if (!totals_can_group_by(asked.by))
        request_refuse(request, "totals go by day, month, card or kind");
    else
        start(request, asked);
}

/* ---- show ---- */

/* The folder may move meanwhile, but only forward. */
static json_t *read_milestones(const struct state *state, uint64_t id)
{
    json_t *milestones = NULL;
    for (enum tray tray = TRAY_QUEUED; tray < TRAY_COUNT && !milestones; tray++)
        milestones = state_read_milestones(state, tray, id);
    return milestones ? milestones : json_array();
}

static void read_shown(struct errand *errand, struct database *database)
{
    struct asking *asking = (struct asking *)errand;
    for (size_t i = 0; i < json_array_size(asking->waiting); i++) {
        json_t *entry = json_array_get(asking->waiting, i);
        json_object_set_new(
            entry, "residues",
            read_milestones(database->state, (uint64_t)field_integer(entry, "job")));
    }
    find_jobs(asking, database);
    for (struct job **job = asking->jobs; job && *job; job++)
        if (!(*job)->milestones)
            (*job)->milestones = read_milestones(database->state, (*job)->id);
}

static void put_lines(json_t *entry, const json_t *lines)
{
    json_t *shown = json_object_get(entry, "results");
    if (!shown) {
        shown = json_array();
        json_object_set_new(entry, "results", shown);
    }
    for (size_t i = 0; i < json_array_size(lines); i++) {
        json_t *line = json_deep_copy(json_array_get(lines, i));
        json_object_del(line, "aid");
        json_array_append_new(shown, line);
    }
}

static bool lists_job(const json_t *entries, uint64_t id)
{
    for (size_t i = 0; i < json_array_size(entries); i++)
        if ((uint64_t)field_integer(json_array_get(entries, i), "job") == id)
            return true;
    return false;
}

static void answer_shown(struct errand *errand)
{
    struct asking *asking = (struct asking *)errand;
    if (!asking->jobs) {
        finish(asking, NULL);
        return;
    }
    json_t *entries = json_array();
    for (struct job **job = asking->jobs; *job; job++) {
        if (lists_job(asking->waiting, (*job)->id)) /* it has ended since */
            continue;
        json_t *entry = describe_finished(asking->cards, *job);
        put_lines(entry, (*job)->results);
        json_object_set(entry, "residues", (*job)->milestones);
        json_array_append_new(entries, entry);
    }
    json_array_extend(entries, asking->waiting);
    bool is_known = json_array_size(entries) || json_array_size(asking->query.unreadable);
    error_set(&asking->err, ERROR_INPUT, "there is no such job, waiting or past");
    finish(asking, is_known ? json_pack("{sO}", "jobs", entries) : NULL);
    json_decref(entries);
}

static json_t *show_waiting(const struct cards *cards, const struct job *job)
{
    json_t *entry = describe_waiting(cards, job);
    describe_cost(entry, cards, job);
    put_lines(entry, job->findings.final);
    put_lines(entry, job->findings.provisional);
    put_lines(entry, job->results);
    if (job->progress)
        json_object_set_new(entry, "detail", json_string(job->progress->detail));
    return entry;
}

static void request_show(struct request *request)
{
    struct cards *cards = ((const struct lookback *)request->context)->cards;
    struct job_name name;
    struct error err;
    if (job_name_parse(json_object_get(request->fields, "job"), &name, &err) < 0) {
        request_fail(request, &err);
        return;
    }
    struct asking asked = {{read_shown, answer_shown}, .query = job_name_query(&name)};
    asked.query.limit = SHOWN_MAX;
    asked.waiting = json_array();
    double busy[DEVICES_MAX];
    forecast_queue(cards, busy);
    const struct job *job;
    TAILQ_FOREACH (job, &cards->queue->waiting, link)
        if (job_name_fits(&name, job) && json_array_size(asked.waiting) < SHOWN_MAX)
            json_array_append_new(asked.waiting, show_waiting(cards, job));
    start(request, asked);
}

void lookback_serve(struct server *server, struct lookback *lookback)
{
    server_register(server, "history", " by last" FILTER_KEYS, request_history, lookback);
    server_register(server, "show", " job ", request_show, lookback);
}
