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

/* The lines of one reply, while the history is asked about them. */
struct batch {
    struct lane *lane;
    bool is_fetched; /* rather than listed */
    struct workline *lines;
    size_t count;
    struct error trouble;
};

static size_t admit_line(struct batch *batch, const struct past *past, const struct workline *line,
                         struct job **jobs)
{
    struct lane *lane = batch->lane;
    struct primenet *client = lane->client;
    struct arrival arrival = {*line, PROOF_POWER_AUTO};
    if (batch->is_fetched)
        arrival.preference = client->workers[lane->worker].fetched_under;
    size_t count = 0;
    if (identity_fate(&client->identity, workline_describe(line).chars) == FATE_UNKNOWN)
        count = admission_make_jobs(lane, past, &arrival, jobs);
    if (*arrival.why_not.text)
        batch->trouble = arrival.why_not;
    if (!count && !queue_first_of_number(client->queue, line->exponent))
        identity_set_release_owed(&client->identity, lane->worker, true);
    return count;
}

static void admit(void *data, const struct past *past)
{
    struct batch *batch = data;
    struct lane *lane = batch->lane;
    struct job **jobs = memory_new(LINES_MAX + ADMISSION_JOBS_MAX, sizeof(struct job *));
    size_t count = 0;
    for (size_t i = 0; i < batch->count && count < LINES_MAX; i++)
        count += admit_line(batch, past, &batch->lines[i], jobs + count);

    if (count) {
        log_info("mersenne.ca assigned %s", text_count((long long)count, "job").chars);
        supply_succeed(lane);
        queue_add(lane->client->queue, jobs, count, batch_stored, lane);
    } else {
        if (batch->is_fetched)
            supply_postpone(lane, batch->trouble.text);
        lane_done(lane);
    }
    free(jobs);
    free(batch->lines);
    free(batch);
}

/* Each line counts once, however often it comes. */
static void read_lines(struct batch *batch, const char *body)
{
    json_t *names = json_object();
    char *text = memory_printf("%s", body), *rest = text;
    while (rest && batch->count < LINES_MAX) {
        struct workline *line = &batch->lines[batch->count];
        if (tf1g_parse_line(strsep(&rest, "\n"), line, &batch->trouble) <= 0)
            continue;
        json_object_set_new(names, workline_describe(line).chars, json_true());
        batch->count = json_object_size(names);
    }
    json_decref(names);
    free(text);
}

/* Queues the jobs in a reply that are new, and ends the step. */
static void take_lines(struct lane *lane, const char *body, bool is_fetched)
{
    struct batch *batch = memory_new(1, sizeof *batch);
    *batch = (struct batch){lane, is_fetched, memory_new(LINES_MAX, sizeof *batch->lines),
                            .trouble.text = "nothing new"};
    read_lines(batch, body);
    uint64_t *exponents = memory_new(batch->count + 1, sizeof *exponents);
    for (size_t i = 0; i < batch->count; i++)
        exponents[i] = batch->lines[i].exponent;
    past_find(lane->client->history, exponents, batch->count, admit, batch);
    free(exponents);
}

static void recovered(struct lane *lane, const struct http_reply *reply)
{
    if (!lane_accepts(lane, reply))
        return;
    lane->client->workers[lane->worker].recover_tf1g = false;
    take_lines(lane, reply->body, false);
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
    if (lane_accepts(lane, reply))
        take_lines(lane, reply->body, true);
    else if (reply->delivered)
        lane->client->workers[lane->worker].recover_tf1g = true;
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
        identity_set_fate(&client->identity, workline_describe(&job->line).chars, FATE_LEFT_ALONE);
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
    struct remote_worker *worker = &lane->client->workers[lane->worker];
    worker->is_release_refused = !tf1g_is_released(reply->body, reply->size);
    if (worker->is_release_refused)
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
