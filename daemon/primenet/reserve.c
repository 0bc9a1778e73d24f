#include "daemon/primenet/reserve.h"

#include <strings.h>

#include "base/log.h"
#include "daemon/primenet/assignment.h"
#include "daemon/primenet/intake.h"
#include "daemon/primenet/transaction.h"

#define NOTICE_KEY "PrimeNet reservations"

/* How long a job waits for the lane to come round to its reservation. */
enum { PATIENCE_SECONDS = 10 };

static void hold(struct lane *lane, struct job *job, const struct primenet_reply *reply)
{
    struct error reason;
    error_set(&reason, ERROR_INPUT, "PrimeNet says that it is taken or not needed (%s)",
              transaction_refusal(reply).text);
    job->line.may_reserve = false;
    queue_hold(lane->client->queue, job, reason.text, lane_stored, lane);
}

static void refused(struct lane *lane, struct job *job, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    bool is_taken = reply->code == PRIMENET_NOT_NEEDED;
    if (reply->code == PRIMENET_NO_ASSIGNMENT) /* random curves repeat nobody's work */
        is_taken = !kind_of(job->line.type)->is_random;
    if (transaction_refuses_program(reply)) {
        client->reserve.retry_at = loop_now(client->loop) + RARE_RETRY_SECONDS;
        notice_set(client->notices, NOTICE_KEY,
                   "PrimeNet reserves nothing, so work that you add runs unassigned: %s\n  %s",
                   transaction_refusal(reply).text, transaction_advice(reply));
        lane_done(lane);
    } else if (is_taken && job_is_waiting(job)) {
        hold(lane, job, reply);
    } else {
        log_warning("PrimeNet does not reserve %s, which runs without an assignment: %s",
                    workline_describe(&job->line).chars, transaction_refusal(reply).text);
        intake_set_id(lane, job, "");
    }
}

static void reserved(struct lane *lane, const struct primenet_reply *reply)
{
    struct job *job = client_job(lane);
    char id[ASSIGNMENT_ID_DIGITS + 1] = "";
    if (reply->code == PRIMENET_OK && !primenet_hex_field(reply, "k", id)) {
        intake_suspect_loss(lane->client, lane->worker);
        lane_fail(lane, "the reply has no valid id");
    } else if (!job || assignment_is_held(job)) { /* it has gone, or an import gave it an id */
        if (!job || strcasecmp(id, job->line.assignment_id) != 0)
            intake_add_stray(lane->client, id);
        lane_done(lane);
    } else if (*id) {
        log_info("reserved %s", workline_describe(&job->line).chars);
        notice_clear(lane->client->notices, NOTICE_KEY);
        intake_set_id(lane, job, id);
    } else {
        refused(lane, job, reply);
    }
}

static bool is_open(const struct primenet *client)
{
    return !client->scheduler->leaving && loop_now(client->loop) >= client->reserve.retry_at;
}

static bool awaits_reservation(const struct lane *lane, const struct job *job)
{
    if (!job->line.may_reserve || !job_is_waiting(job) || !primenet_can_reserve(&job->line))
        return false;
    /* While we hold the exponent ourselves, the server would call it taken. */
    return !assignment_is_held_for(lane->client->queue, job->line.exponent);
}

bool reserve_is_imminent(const struct primenet *client, const struct job *job)
{
    const struct lane *lane = &client->lanes[LANE_TRANSACTIONS];
    if (!is_open(client) || lane->trouble[0])
        return false;
    return loop_now(client->loop) < client->reserve.looked_at + PATIENCE_SECONDS &&
           awaits_reservation(lane, job);
}

static bool begin_reserve(struct lane *lane)
{
    struct primenet *client = lane->client;
    if (!is_open(client) || intake_is_unsure(client))
        return false;
    client->reserve.looked_at = loop_now(client->loop);
    struct job *job = lane_pick(lane, &client->queue->waiting, awaits_reservation);
    if (!job)
        return false;
    lane->worker = client_worker_of(client, job);
    intake_ask(lane, primenet_reserve(lane->worker, &job->line), reserved);
    return true;
}

const struct step step_reserve = {"reserve work", begin_reserve};
