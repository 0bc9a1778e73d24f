#include "daemon/primenet/tf1g_report.h"

#include <stdlib.h>

#include "base/log.h"

enum { BATCH_MAX = 500, GATHER_SECONDS = 60 };

/* One batch that is refused may be a repeat after a lost reply. More would be work thrown away. */
enum { REFUSED_BATCHES_MAX = 3 };

void tf1g_report_hurry(struct primenet *client)
{
    client->tf1g.submit_at = 0;
    client->tf1g.refusals = 0;
}

/* `refusal` is NULL if the job's next result was accepted. */
static void note_verdict(struct primenet *client, struct job *job, const char *refusal)
{
    if (refusal) {
        identity_set_fate(&client->identity, workline_describe(&job->line).chars, FATE_LEFT_ALONE);
        queue_retire(client->queue, job, refusal, NULL, NULL);
    } else if (++job->accepted == json_array_size(job->results)) {
        queue_retire(client->queue, job, NULL, NULL, NULL);
    } else {
        queue_save(client->queue, job, NULL, NULL);
    }
}

static void submitted(struct lane *lane, const struct http_reply *reply)
{
    struct primenet *client = lane->client;
    if (!lane_accepts(lane, reply))
        return;
    struct error err;
    json_t *verdicts = tf1g_parse_verdicts(reply->body, reply->size, client->tf1g.lines, &err);
    if (!verdicts) {
        lane_fail(lane, "%s", err.text);
        return;
    }

    size_t count = json_array_size(verdicts), accepted = 0;
    const char *refusal = NULL;
    for (size_t i = 0; i < count; i++) {
        refusal = json_string_value(json_array_get(verdicts, i));
        accepted += !refusal;
        uint64_t id = json_integer_value(json_array_get(client->tf1g.jobs, i));
        struct job *job = queue_find(client->queue, id);
        if (job && job->accepted < json_array_size(job->results))
            note_verdict(client, job, refusal);
    }
    log_info("mersenne.ca accepted %zu of %s", accepted,
             text_count((long long)count, "result").chars);
    client->tf1g.submit_at = loop_now(client->loop) + GATHER_SECONDS;

    client->tf1g.refusals = accepted ? 0 : client->tf1g.refusals + 1;
    if (client->tf1g.refusals < REFUSED_BATCHES_MAX)
        lane_done(lane);
    else
        lane_halt(lane, refusal,
                  "Ask mersenne.ca's administrator to admit owld, then run: owlctl sync");
    json_decref(verdicts);
}

static bool awaits_report(const struct job *job)
{
    return client_is_tf1g(job) && job->results && !job_is_offline(job);
}

/* As when the operator has marked it as sent. */
static bool is_accepted(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return awaits_report(job) && job->accepted >= json_array_size(job->results);
}

static size_t count_awaiting(const struct queue *queue)
{
    size_t count = 0;
    const struct job *job;
    TAILQ_FOREACH (job, &queue->outbox, link)
        count += awaits_report(job);
    return count;
}

/* Notes the next result of each job as the batch in flight, and writes it to the file. */
static void gather(struct primenet *client, FILE *file)
{
    json_array_clear(client->tf1g.jobs);
    json_array_clear(client->tf1g.lines);
    const struct job *job;
    TAILQ_FOREACH (job, &client->queue->outbox, link) {
        if (!awaits_report(job) || json_array_size(client->tf1g.jobs) == BATCH_MAX)
            continue;
        char *line = json_dumps(json_array_get(job->results, job->accepted), JSON_COMPACT);
        fprintf(file, "%s\n", line);
        json_array_append_new(client->tf1g.jobs, json_integer((json_int_t)job->id));
        json_array_append_new(client->tf1g.lines, json_string(line));
        free(line);
    }
}

static void submit(struct lane *lane)
{
    const struct config *config = lane->client->config;
    struct http_request request = {
        .url = config->primenet.tf1g_url,
        .path = "submit-results.php",
        .query = json_pack("{si}", "json", 1),
        .form = json_pack("{ss}", "gimps_login", config->user),
        .part = {"results_file", "results.json.txt"},
    };
    char *text;
    FILE *file = open_memstream(&text, &request.part.size);
    if (!file)
        abort(); /* out of memory */
    gather(lane->client, file);
    fclose(file);
    request.part.data = text;
    lane_send(lane, request, submitted);
    free(text);
}

static bool begin_report(struct lane *lane)
{
    struct primenet *client = lane->client;
    struct job *accepted = lane_pick(lane, &client->queue->outbox, is_accepted);
    if (accepted) {
        queue_retire(client->queue, accepted, NULL, lane_stored, lane);
        return true;
    }
    size_t count = count_awaiting(client->queue);
    bool may_grow = count < BATCH_MAX && client->queue->waiting_count > 0;
    if (!count || (may_grow && loop_now(client->loop) < client->tf1g.submit_at))
        return false;
    submit(lane);
    return true;
}

const struct step step_tf1g_report = {"report results", begin_report};
