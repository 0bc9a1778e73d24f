/* mersenne.ca's trial factoring above exponent 10^9. Its jobs are short and have no ids, so they
 * come and go in batches. */
#include "daemon/primenet/tf1g.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "daemon/primenet/identity.h"
#include "daemon/primenet/supply.h"

enum { SUBMISSION_MAX = 500, GATHER_SECONDS = 60, LINES_MAX = 20000 };

static struct tf1g_worker remote(const struct lane *lane)
{
    return (struct tf1g_worker){lane->client->config->user, lane->client->identity.guid,
                                lane->worker};
}

static void post(struct lane *lane, json_t *form,
                 void (*on_reply)(struct lane *lane, const struct http_reply *reply))
{
    struct http_request request = {
        .url = lane->client->config->primenet.tf1g_url, .path = "tf1G.php", .form = form};
    lane_send(lane, request, on_reply);
}

static bool has_guid(const struct lane *lane)
{
    return lane->client->identity.guid_is_saved;
}

static bool is_tf1g(const struct job *job)
{
    return job->line.exponent >= PRIMENET_EXPONENT_END;
}

static void batch_stored(void *data, const struct error *err)
{
    struct lane *lane = data;
    lane->client->workers[lane->worker].recover_tf1g = err != NULL;
    lane_stored(lane, err);
}

static void add_names(json_t *names, const struct job_list *jobs)
{
    const struct job *job;
    TAILQ_FOREACH (job, jobs, link)
        if (is_tf1g(job))
            json_object_set_new(names, workline_describe(&job->line).chars, json_true());
}

/* The jobs above 10^9 that we have, as the keys of an object. */
static json_t *known_jobs(const struct lane *lane)
{
    json_t *known = json_copy(lane->client->identity.spent_ids);
    add_names(known, &lane->client->queue->waiting);
    add_names(known, &lane->client->queue->outbox);
    return known;
}

/* Queues the jobs in a reply that are new, and ends the step. Returns how many there were. */
static size_t take_lines(struct lane *lane, const char *body, struct error *trouble)
{
    struct job **jobs = memory_new(LINES_MAX, sizeof(struct job *));
    size_t count = 0;
    json_t *known = known_jobs(lane);
    char *text = memory_printf("%s", body), *rest = text, *each;
    for (size_t n = 0; n < LINES_MAX && (each = strsep(&rest, "\n")); n++) {
        struct workline line;
        if (tf1g_parse_line(each, &line, trouble) <= 0 ||
            json_object_get(known, workline_describe(&line).chars))
            continue;
        json_object_set_new(known, workline_describe(&line).chars, json_true());
        jobs[count] = supply_take(lane, &line, trouble);
        count += jobs[count] != NULL;
    }
    if (count) {
        log_info("mersenne.ca assigned %s", text_count((long long)count, "job").chars);
        queue_add(lane->client->queue, jobs, count, batch_stored, lane);
    } else {
        batch_stored(lane, NULL);
    }
    json_decref(known);
    free(text);
    free(jobs);
    return count;
}

static void recovered(struct lane *lane, const struct http_reply *reply)
{
    struct error unused;
    if (lane_accepts(lane, reply))
        take_lines(lane, reply->body, &unused);
}

static bool begin_recover(struct lane *lane)
{
    for (lane->worker = 0; lane->worker < lane->client->cards->count; lane->worker++) {
        const struct gpu *gpu = &lane->client->cards->gpus[lane->worker];
        if (lane->client->workers[lane->worker].recover_tf1g &&
            !lane->client->scheduler->until_done &&
            supply_preference(gpu)->code == PREFERENCE_TF1G && has_guid(lane) &&
            supply_knows_all(lane->client)) {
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
    struct error trouble = {.text = "nothing new"};
    lane->client->workers[lane->worker].recover_tf1g = reply->delivered;
    if (lane_accepts(lane, reply) && !take_lines(lane, reply->body, &trouble))
        supply_postpone(lane, trouble.text);
}

static bool begin_fetch(struct lane *lane)
{
    size_t count = has_guid(lane) ? supply_shortage(lane, true) : 0;
    if (!count)
        return false;
    struct tf1g_worker worker = remote(lane);
    struct primenet_wish wish = supply_wish(&lane->client->cards->gpus[lane->worker]);
    post(lane, tf1g_get_work(&worker, &wish, count), fetched);
    return true;
}

const struct step step_tf1g_fetch = {"fetch work", begin_fetch};

static void submitted(struct lane *lane, const struct http_reply *reply)
{
    struct primenet *client = lane->client;
    if (!lane_accepts(lane, reply))
        return;
    struct error err;
    json_t *verdicts = tf1g_parse_verdicts(reply->body, reply->size, client->tf1g_lines, &err);
    if (!verdicts) {
        lane_fail(lane, "%s", err.text);
        return;
    }

    size_t accepted = 0, i;
    const char *refusal = NULL;
    json_t *id;
    json_array_foreach (client->tf1g_jobs, i, id) {
        struct job *job = queue_find(lane->client->queue, json_integer_value(id));
        const char *reason = json_string_value(json_array_get(verdicts, i));
        if (!job)
            continue;
        if (reason) {
            refusal = reason;
            identity_spend_id(&client->identity, workline_describe(&job->line).chars);
        } else {
            accepted++;
            job->accepted++;
        }
        if (reason || job->accepted == json_array_size(job->results))
            queue_retire(lane->client->queue, job, reason, NULL, NULL);
        else
            queue_save(lane->client->queue, job, NULL, NULL);
    }
    log_info("mersenne.ca accepted %zu of %s", accepted,
             text_count((long long)json_array_size(verdicts), "result").chars);
    client->tf1g_submit_at = loop_now(client->loop) + GATHER_SECONDS;

    /* One batch refused may be a repeat after a lost reply. More would be work thrown away. */
    client->tf1g_refusals = accepted || !refusal ? 0 : client->tf1g_refusals + 1;
    if (client->tf1g_refusals >= 3)
        lane_halt(
            lane, refusal,
            "Ask mersenne.ca's administrator to admit the program owld, then run: owlctl sync");
    else
        lane_done(lane);
    json_decref(verdicts);
}

/* A crash can fall between noting a job's last acceptance and retiring it. */
static bool is_accepted(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return is_tf1g(job) && job->results && job->accepted >= json_array_size(job->results);
}

static bool begin_submit(struct lane *lane)
{
    struct job *accepted = lane_pick(lane, &lane->client->queue->outbox, is_accepted);
    if (accepted) {
        queue_retire(lane->client->queue, accepted, NULL, lane_stored, lane);
        return true;
    }

    struct primenet *client = lane->client;
    json_array_clear(client->tf1g_jobs);
    json_array_clear(client->tf1g_lines);
    const struct job *job, *batch[SUBMISSION_MAX];
    size_t count = 0;
    TAILQ_FOREACH (job, &lane->client->queue->outbox, link)
        if (is_tf1g(job) && job->results && count < SUBMISSION_MAX)
            batch[count++] = job;
    bool gathering = loop_now(client->loop) < client->tf1g_submit_at && count < SUBMISSION_MAX &&
                     lane->client->queue->waiting_count > 0;
    if (!count || gathering)
        return false;

    struct http_request request = {
        .url = lane->client->config->primenet.tf1g_url,
        .path = "submit-results.php",
        .query = json_pack("{si}", "json", 1),
        .form = json_pack("{ss}", "gimps_login", lane->client->config->user),
        .part = {"results_file", "results.json.txt"},
    };
    char *file;
    FILE *stream = open_memstream(&file, &request.part.size);
    if (!stream)
        abort(); /* out of memory */
    for (size_t i = 0; i < count; i++) {
        char *line =
            json_dumps(json_array_get(batch[i]->results, batch[i]->accepted), JSON_COMPACT);
        fprintf(stream, "%s\n", line);
        json_array_append_new(client->tf1g_jobs, json_integer((json_int_t)batch[i]->id));
        json_array_append_new(client->tf1g_lines, json_string(line));
        free(line);
    }
    fclose(stream);
    request.part.data = file;
    lane_send(lane, request, submitted);
    free(file);
    return true;
}

const struct step step_tf1g_submit = {"report results", begin_submit};

static void released(struct lane *lane, const struct http_reply *reply)
{
    struct job *job = queue_find(lane->client->queue, lane->job);
    if (!lane_accepts(lane, reply))
        return;
    if (!job) {
        lane_done(lane);
        return;
    }
    /* A job that the service still lists would come back with the next recovery. */
    if (!strstr(reply->body, "\"unreserved_count\""))
        identity_spend_id(&lane->client->identity, workline_describe(&job->line).chars);
    queue_drop(lane->client->queue, job, lane_stored, lane);
}

static bool awaits_release(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return is_tf1g(job) && !job->results;
}

static bool shares_worker(const struct job_list *jobs, const struct job *given)
{
    const struct job *job;
    TAILQ_FOREACH (job, jobs, link)
        if (job != given && is_tf1g(job) && job->gpu == given->gpu)
            return true;
    return false;
}

/* The service takes back all of a worker's jobs or none, so only its last is released with the
 * rest; until then, one that is removed is merely never taken again. */
static bool begin_release(struct lane *lane)
{
    struct primenet *client = lane->client;
    struct job *job =
        has_guid(lane) ? lane_pick(lane, &client->queue->outbox, awaits_release) : NULL;
    if (!job)
        return false;
    lane->worker = job_worker(client, job);
    struct tf1g_worker worker = remote(lane);
    if (job->gpu == ANY_GPU || shares_worker(&client->queue->waiting, job) ||
        shares_worker(&client->queue->outbox, job)) {
        identity_spend_id(&lane->client->identity, workline_describe(&job->line).chars);
        queue_drop(client->queue, job, lane_stored, lane);
    } else {
        post(lane, tf1g_release_all(&worker), released);
    }
    return true;
}

const struct step step_tf1g_release = {"give back work", begin_release};
