#include "daemon/primenet/tf1g_fetch.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/primenet/admission.h"
#include "daemon/primenet/preference.h"
#include "daemon/primenet/supply.h"

enum { LINES_MAX = 20000 };

static struct tf1g_worker remote(const struct lane *lane)
{
    const struct primenet *client = lane->client;
    return (struct tf1g_worker){client->config->user, client->identity.guid, lane->worker};
}

static void post(struct lane *lane, json_t *form,
                 void (*on_reply)(struct lane *lane, const struct http_reply *reply))
{
    struct http_request request = {
        .url = lane->client->config->primenet.tf1g_url, .path = "tf1G.php", .form = form};
    lane_send(lane, request, on_reply);
}

static void batch_stored(void *data, const struct error *err)
{
    struct lane *lane = data;
    if (err)
        lane->client->workers[lane->worker].recover_tf1g = true;
    lane_stored(lane, err);
}

struct batch {
    struct job **jobs;
    size_t count;
    json_t *names; /* of its lines, as keys */
    struct error trouble;
};

static void add_line(struct lane *lane, struct batch *batch, const struct workline *line)
{
    struct primenet *client = lane->client;
    struct text name = workline_describe(line);
    if (json_object_get(batch->names, name.chars))
        return;
    json_object_set_new(batch->names, name.chars, json_true());

    size_t count = 0;
    if (identity_fate(&client->identity, name.chars) == FATE_UNKNOWN)
        count = admission_make_jobs(lane, line, PROOF_POWER_AUTO, batch->jobs + batch->count,
                                    &batch->trouble);
    batch->count += count;
    if (!count && !queue_first_of_number(client->queue, line->exponent))
        identity_set_release_owed(&client->identity, lane->worker, true);
}

/* Queues the jobs in a reply that are new, and ends the step. Returns whether there were any. */
static bool take_lines(struct lane *lane, const char *body, struct error *trouble)
{
    struct batch batch = {
        .jobs = memory_new(LINES_MAX + ADMISSION_JOBS_MAX, sizeof(struct job *)),
        .names = json_object(),
        .trouble.text = "nothing new",
    };
    char *text = memory_printf("%s", body), *rest = text;
    while (rest && batch.count < LINES_MAX) {
        struct workline line;
        if (tf1g_parse_line(strsep(&rest, "\n"), &line, &batch.trouble) > 0)
            add_line(lane, &batch, &line);
    }
    if (batch.count) {
        log_info("mersenne.ca assigned %s", text_count((long long)batch.count, "job").chars);
        supply_succeed(lane);
        queue_add(lane->client->queue, batch.jobs, batch.count, batch_stored, lane);
    } else {
        lane_done(lane);
    }
    *trouble = batch.trouble;
    json_decref(batch.names);
    free(batch.jobs);
    free(text);
    return batch.count > 0;
}

static void recovered(struct lane *lane, const struct http_reply *reply)
{
    struct error unused;
    if (!lane_accepts(lane, reply))
        return;
    lane->client->workers[lane->worker].recover_tf1g = false;
    take_lines(lane, reply->body, &unused);
}

static bool begin_recover(struct lane *lane)
{
    struct primenet *client = lane->client;
    bool takes_no_work = client->scheduler->until_done && !client->scheduler->leaving;
    if (takes_no_work || !admission_can_judge(client))
        return false;
    for (unsigned i = 0; i < client->cards->count; i++) {
        if (client->workers[i].recover_tf1g && preference_is_tf1g(&client->cards->gpus[i])) {
            lane->worker = i;
            struct tf1g_worker worker = remote(lane);
            post(lane, tf1g_recover(&worker), recovered);
            return true;
        }
    }
    return false;
}

const struct step step_tf1g_recover = {"list our assignments", begin_recover};

static void fetched(struct lane *lane, const struct http_reply *reply)
{
    struct error trouble;
    if (!lane_accepts(lane, reply))
        lane->client->workers[lane->worker].recover_tf1g |= reply->delivered;
    else if (!take_lines(lane, reply->body, &trouble))
        supply_postpone(lane, trouble.text);
}

static bool begin_fetch(struct lane *lane)
{
    const struct cards *cards = lane->client->cards;
    size_t count = supply_shortage(lane, SUPPLIER_TF1G);
    if (!count)
        return false;
    struct tf1g_worker worker = remote(lane);
    struct primenet_wish wish = preference_wish(cards, &cards->gpus[lane->worker]);
    post(lane, tf1g_get_work(&worker, &wish, count), fetched);
    return true;
}

const struct step step_tf1g_fetch = {"fetch work", begin_fetch};

static bool is_unwanted(const struct job *job)
{
    return client_is_tf1g(job) && !job->results;
}

/* The service takes back all of a worker's jobs or none. Until the worker's last is over, one that
 * is removed is merely never taken again, which goes on record before the job goes. */
static bool begin_discard(struct lane *lane)
{
    struct primenet *client = lane->client;
    struct job *job;
    bool has_any = false;
    TAILQ_FOREACH (job, &client->queue->outbox, link) {
        if (!is_unwanted(job))
            continue;
        has_any = true;
        identity_set_fate(&client->identity, workline_describe(&job->line).chars, FATE_PARKED);
        if (job->gpu != ANY_GPU)
            identity_set_release_owed(&client->identity, (unsigned)job->gpu, true);
    }
    if (!has_any)
        return false;
    if (client_sync_identity(lane))
        return true;

    for (struct job *next = TAILQ_FIRST(&client->queue->outbox); (job = next);) {
        next = TAILQ_NEXT(job, link);
        if (is_unwanted(job))
            queue_drop(client->queue, job, NULL, NULL);
    }
    lane_continue(lane);
    return true;
}

const struct step step_tf1g_discard = {"give back work", begin_discard};

static void released(struct lane *lane, const struct http_reply *reply)
{
    if (!lane_accepts(lane, reply))
        return;
    if (!tf1g_is_released(reply->body, reply->size))
        log_warning("mersenne.ca does not take back some jobs, which will expire instead");
    identity_set_release_owed(&lane->client->identity, lane->worker, false);
    lane_done(lane);
}

/* A bit for each worker that has jobs of mersenne.ca's in the list. */
static uint64_t workers_in(const struct job_list *jobs)
{
    uint64_t workers = 0;
    const struct job *job;
    TAILQ_FOREACH (job, jobs, link)
        if (client_is_tf1g(job) && job->gpu != ANY_GPU)
            workers |= (uint64_t)1 << job->gpu;
    return workers;
}

static bool begin_release(struct lane *lane)
{
    const struct primenet *client = lane->client;
    uint64_t due = client->identity.releases_owed;
    if (!due || !admission_can_judge(client))
        return false;
    due &= ~(workers_in(&client->queue->waiting) | workers_in(&client->queue->outbox));
    if (!due)
        return false;
    lane->worker = (unsigned)__builtin_ctzll(due);
    struct tf1g_worker worker = remote(lane);
    post(lane, tf1g_release_all(&worker), released);
    return true;
}

const struct step step_tf1g_release = {"give back work", begin_release};
