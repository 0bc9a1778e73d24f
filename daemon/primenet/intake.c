#include "daemon/primenet/intake.h"

#include <string.h>

#include "base/log.h"
#include "daemon/primenet/admission.h"
#include "daemon/primenet/assignment.h"
#include "daemon/primenet/transaction.h"

void intake_suspect_loss(struct primenet *client, unsigned worker)
{
    client->workers[worker].recover = true;
    client->workers[worker].recover_index = 0;
}

bool intake_is_ready(const struct primenet *client)
{
    return !*client->intake.stray_id;
}

bool intake_is_unsure(const struct primenet *client)
{
    for (size_t i = 0; i < client->cards->count; i++)
        if (client->workers[i].recover)
            return true;
    return !intake_is_ready(client);
}

static void asking_failed(struct lane *lane, bool may_have_acted)
{
    if (may_have_acted)
        intake_suspect_loss(lane->client, lane->worker);
}

bool intake_ask(struct lane *lane, json_t *request, transaction_answered *answered)
{
    identity_set_asking(&lane->client->identity, true);
    if (client_sync_identity(lane)) {
        json_decref(request);
        return false;
    }
    transact(lane, request, answered, asking_failed);
    return true;
}

static bool begin_settle(struct lane *lane)
{
    if (lane->client->intake.has_begun && !intake_is_unsure(lane->client))
        identity_set_asking(&lane->client->identity, false);
    return client_sync_identity(lane);
}

const struct step step_settle = {"save the state", begin_settle};

static void stored(void *data, const struct error *err)
{
    struct lane *lane = data;
    if (err)
        intake_suspect_loss(lane->client, lane->worker);
    lane_stored(lane, err);
}

void intake_set_id(struct lane *lane, struct job *job, const char *id)
{
    struct workline line = job->line;
    snprintf(line.assignment_id, sizeof line.assignment_id, "%s", id);
    line.may_reserve = false;
    queue_set_line(lane->client->queue, job, &line, stored, lane);
}

/* Has the assignment given back, and ends the step. */
static void decline(struct lane *lane, const struct intake *intake)
{
    struct primenet *client = lane->client;
    log_warning("PrimeNet's assignment of M%llu goes back: %s",
                (unsigned long long)intake->line.exponent, intake->why_not.text);
    memcpy(client->intake.stray_id, intake->line.assignment_id, sizeof client->intake.stray_id);
    lane_continue(lane);
}

/* The power that the server asks for, unless the operator has set one. */
static int proof_power_of(const struct primenet *client, const struct primenet_reply *reply)
{
    long power = primenet_number(reply, "pp");
    if (power > 0 && power <= PROOF_POWER_MAX && client->config->proof_power == PROOF_POWER_AUTO)
        return (int)power;
    return PROOF_POWER_AUTO;
}

/* A reply that makes no sense may still name an assignment that we hold. */
static int read_assignment(const struct primenet_reply *reply, struct intake *intake)
{
    if (primenet_parse_assignment(reply, &intake->line, &intake->why_not) == 0)
        return 0;
    long exponent = primenet_number(reply, "n");
    intake->line = (struct workline){.exponent = exponent > 0 ? (uint64_t)exponent : 0};
    primenet_hex_field(reply, "k", intake->line.assignment_id);
    return -1;
}

static bool is_ours_already(struct primenet *client, const struct workline *line)
{
    return assignment_next(client->queue, line, NULL) ||
           identity_fate(&client->identity, line->assignment_id) == FATE_PARKED;
}

bool intake_take(struct lane *lane, const struct primenet_reply *reply, struct intake *intake)
{
    struct primenet *client = lane->client;
    const struct workline *line = &intake->line;
    bool is_valid = read_assignment(reply, intake) == 0;
    if (is_ours_already(client, line)) {
        error_set(&intake->why_not, ERROR_INPUT, "it sent an assignment that we have");
        lane_continue(lane);
        return false;
    }
    if (!is_valid) {
        decline(lane, intake);
        return false;
    }
    if (identity_fate(&client->identity, line->assignment_id) == FATE_VOID) {
        error_set(&intake->why_not, ERROR_INPUT, "it was cancelled or given back before");
        decline(lane, intake);
        return false;
    }

    struct job *twin = admission_find_twin(client, line);
    if (twin) {
        error_set(&intake->why_not, ERROR_INPUT, "it sent work that was queued already");
        intake_set_id(lane, twin, line->assignment_id);
        return false;
    }
    struct job *jobs[ADMISSION_JOBS_MAX];
    size_t count =
        admission_make_jobs(lane, line, proof_power_of(client, reply), jobs, &intake->why_not);
    if (!count) {
        decline(lane, intake);
        return false;
    }
    log_info("PrimeNet assigned %s", workline_describe(line).chars);
    queue_add(client->queue, jobs, count, stored, lane);
    return true;
}
