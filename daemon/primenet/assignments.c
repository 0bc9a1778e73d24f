/* Getting assignments from PrimeNet.
 *
 * A reply can be lost after the server has made an assignment. So `asking` is on the disk before
 * any such request leaves, and stays until the queue has all that was answered. After a failure,
 * or a start with `asking` set, the server's list is compared with the queue. */
#include "daemon/primenet/assignments.h"

#include <math.h>
#include <string.h>

#include "base/log.h"
#include "daemon/jobs/space.h"
#include "daemon/primenet/account.h"
#include "daemon/primenet/identity.h"
#include "daemon/primenet/supply.h"

enum { CERT_POLL_SECONDS = 4 * 3600, RECOVERED_MAX = 10000 };

/* Sends a request that may make an assignment, once that is on record. */
static void ask(struct lane *lane, json_t *request, transaction_answered *answered)
{
    struct identity *identity = &lane->client->identity;
    if (identity->asking && !identity->unsaved) {
        lane->client->reserving = true;
        transact(lane, request, answered);
    } else {
        identity->asking = identity->unsaved = true;
        json_decref(request);
        identity_sync(lane);
    }
}

static bool begin_settle(struct lane *lane)
{
    struct primenet *client = lane->client;
    bool unsure = client->stray_id[0];
    for (size_t i = 0; i < lane->client->cards->count; i++)
        unsure |= client->workers[i].recover;
    if (client->identity.asking && !unsure) {
        client->identity.asking = false;
        client->identity.unsaved = true;
    }
    return identity_sync(lane);
}

const struct step step_settle = {"save the state", begin_settle};

static void assignment_stored(void *data, const struct error *err)
{
    if (err)
        client_suspect_loss(data);
    lane_stored(data, err);
}

void assignment_set_id(struct lane *lane, struct job *job, const char *id)
{
    struct workline line = job->line;
    snprintf(line.assignment_id, sizeof line.assignment_id, "%s", id);
    line.may_reserve = false;
    queue_set_line(lane->client->queue, job, &line, assignment_stored, lane);
}

/* Queues the assignment in a reply, unless we have it, and ends the step. One that we cannot use
 * is given back. Returns the seconds of work gained. */
static double take(struct lane *lane, const struct primenet_reply *reply)
{
    struct workline line;
    struct error err;
    bool parsed = primenet_parse_assignment(reply, &line, &err) == 0;
    if (!parsed) { /* it may still be one that we hold */
        line = (struct workline){0};
        primenet_hex_field(reply, "k", line.assignment_id);
    }
    struct job *job = supply_find(lane->client, &line);
    if (job && !job->line.assignment_id[0]) {
        assignment_set_id(lane, job, line.assignment_id);
        return 0;
    }
    if (job || json_object_get(lane->client->identity.spent_ids, line.assignment_id)) {
        lane_continue(lane);
        return 0;
    }
    if (!parsed || !(job = supply_take(lane, &line, &err))) {
        log_warning("PrimeNet sent work that cannot be used: %s", err.text);
        memcpy(lane->client->stray_id, line.assignment_id, sizeof line.assignment_id);
        lane_continue(lane);
        return 0;
    }
    long power = primenet_number(reply, "pp");
    if (power > 0 && power <= PROOF_POWER_MAX &&
        lane->client->config->proof_power == PROOF_POWER_AUTO)
        job->proof_power = (int)power;
    log_info("PrimeNet assigned %s", workline_describe(&line).chars);
    queue_add(lane->client->queue, &job, 1, assignment_stored, lane);
    return fmax(gpu_estimate(&lane->client->cards->gpus[lane->worker], &line), 1e-3);
}

/* The list is read from its end, so that an assignment which closes meanwhile hides no other. */
static void recovered(struct lane *lane, const struct primenet_reply *reply)
{
    struct remote_worker *worker = &lane->client->workers[lane->worker];
    bool ok = reply->code == PRIMENET_OK;
    if (worker->recover_index > 0)
        worker->recover_index--;
    else if (ok && primenet_number(reply, "a") > 0)
        worker->recover_index = (long)fmin((double)primenet_number(reply, "a"), RECOVERED_MAX);
    worker->recover = worker->recover_index > 0;
    lane->client->recovery_failed = false;

    if (ok && *primenet_field(reply, "k"))
        take(lane, reply);
    else
        lane_continue(lane);
}

static bool begin_recover(struct lane *lane)
{
    struct primenet *client = lane->client;
    for (unsigned i = 0; i < lane->client->cards->count && !client->stray_id[0]; i++) {
        if (!client->workers[i].recover || !supply_knows_all(lane->client))
            continue;
        lane->worker = i;
        client->recovery_failed = true; /* until the answer comes */
        transact(lane, primenet_recover(i, client->workers[i].recover_index), recovered);
        return true;
    }
    return false;
}

const struct step step_recover = {"list our assignments", begin_recover};

static void reserved(struct lane *lane, const struct primenet_reply *reply)
{
    struct job *job = queue_find(lane->client->queue, lane->job);
    char id[ASSIGNMENT_ID_DIGITS + 1] = "";
    if (reply->code == PRIMENET_OK && !primenet_hex_field(reply, "k", id)) {
        client_suspect_loss(lane);
        lane_fail(lane, "the reply has no valid id");
    } else if (!job) {
        memcpy(lane->client->stray_id, id, sizeof id);
        lane_done(lane);
    } else {
        if (*id)
            log_info("reserved %s", workline_describe(&job->line).chars);
        else
            log_warning("PrimeNet does not reserve %s, which runs without an assignment: %s",
                        workline_describe(&job->line).chars, transaction_refusal(reply).text);
        assignment_set_id(lane, job, id);
    }
}

static bool awaits_reservation(const struct lane *lane, const struct job *job)
{
    return job->line.may_reserve && job->tray != TRAY_FINISHED &&
           primenet_can_reserve(&job->line) &&
           !lane->client->workers[job_worker(lane->client, job)].recover;
}

static bool begin_reserve(struct lane *lane)
{
    struct job *job = lane_pick(lane, &lane->client->queue->waiting, awaits_reservation);
    if (!job || lane->client->stray_id[0])
        return false;
    lane->worker = job_worker(lane->client, job);
    ask(lane, primenet_reserve(lane->worker, &job->line), reserved);
    return true;
}

const struct step step_reserve = {"reserve work", begin_reserve};

static void cert_fetched(struct lane *lane, const struct primenet_reply *reply)
{
    double seconds = 0;
    if (reply->code == PRIMENET_OK)
        seconds = take(lane, reply);
    else
        lane_done(lane);
    double percent = fmax(lane->client->config->primenet.cert_percent, 1);
    lane->client->cert_at =
        loop_now(lane->client->loop) + (seconds > 0 ? seconds * 100 / percent : CERT_POLL_SECONDS);
    lane->client->certs_owed -= lane->client->certs_owed > 0;
    lane->client->cert_worker = lane->worker + 1;
}

static bool is_cert(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return job->line.type == WORK_CERT;
}

/* One at a time, and from each GPU in turn that is not given over to factoring. */
static bool begin_fetch_cert(struct lane *lane)
{
    struct primenet *client = lane->client;
    struct primenet_wish wish = {.cert_percent =
                                     (unsigned)ceil(client->config->primenet.cert_percent)};
    if (!wish.cert_percent || !scheduler_wants_work(client->scheduler) || client->stray_id[0] ||
        (loop_now(client->loop) < client->cert_at && !client->certs_owed) ||
        lane_pick(lane, &client->queue->waiting, is_cert))
        return false;
    for (unsigned i = 0; i < client->cards->count; i++) {
        lane->worker = (client->cert_worker + i) % client->cards->count;
        const struct gpu *gpu = &client->cards->gpus[lane->worker];
        const struct primenet_preference *wanted = supply_preference(gpu);
        if (gpu->state == GPU_READY && supply_can_run(gpu, WORK_CERT) && wanted->code >= 0 &&
            wanted->type != WORK_TF && !client->workers[lane->worker].recover) {
            ask(lane, primenet_get_work(lane->worker, &wish), cert_fetched);
            return true;
        }
    }
    return false;
}

const struct step step_fetch_cert = {"ask for CERT work", begin_fetch_cert};

static void fetched(struct lane *lane, const struct primenet_reply *reply)
{
    if (reply->code == PRIMENET_OK) {
        if (take(lane, reply) <= 0)
            supply_postpone(lane, "what it sent was of no use");
        return;
    }
    if (reply->code == PRIMENET_NO_ASSIGNMENT)
        supply_postpone(lane, reply->detail);
    else
        supply_suspend(lane, transaction_refusal(reply).text);
    if (reply->code == PRIMENET_BAD_PREFERENCE)
        lane->client->workers[lane->worker].preference_sent = false;
    lane_done(lane);
}

static bool begin_fetch(struct lane *lane)
{
    if (lane->client->stray_id[0] || !supply_shortage(lane, false))
        return false;
    struct primenet_wish wish = supply_wish(&lane->client->cards->gpus[lane->worker]);
    wish.disk_gib = fmax((double)space_share(lane->client->cards->disk) / (1 << 30), 1e-6);
    ask(lane, primenet_get_work(lane->worker, &wish), fetched);
    return true;
}

const struct step step_fetch = {"fetch work", begin_fetch};
