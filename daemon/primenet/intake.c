#include "daemon/primenet/intake.h"

#include <inttypes.h>

#include "base/log.h"
#include "daemon/primenet/admission.h"
#include "daemon/primenet/assignment.h"
#include "daemon/primenet/transaction.h"

/* Work that is declined goes back only after the next request, or the server would answer that
 * with the same again. */
enum { STRAYS_MAX = 15 };

void intake_suspect_loss(struct primenet *client, unsigned worker)
{
    client->workers[worker].recover = true;
    client->workers[worker].recover_index = 0;
}

bool intake_is_ready(const struct primenet *client)
{
    return json_array_size(client->intake.strays) < STRAYS_MAX;
}

void intake_add_stray(struct primenet *client, const char *id)
{
    if (*id)
        json_array_append_new(client->intake.strays, json_string(id));
}

bool intake_is_unsure(const struct primenet *client)
{
    for (size_t i = 0; i < client->cards->count; i++)
        if (client->workers[i].recover)
            return true;
    return json_array_size(client->intake.strays) > 0;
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

static void tell(struct lane *lane)
{
    const struct primenet *client = lane->client;
    if (client->intake.judged)
        client->intake.judged(lane, &client->intake.arrival);
}

static void decline(struct lane *lane, const struct arrival *arrival)
{
    log_warning("PrimeNet's assignment of M%" PRIu64 " goes back: %s", arrival->line.exponent,
                arrival->why_not.text);
    intake_add_stray(lane->client, arrival->line.assignment_id);
    lane_continue(lane);
}

/* The job was held, if at all, because the exponent seemed to be someone else's. */
static void assign_twin(struct lane *lane, struct job *twin, const char *id)
{
    log_info("PrimeNet assigned %s, which was queued", workline_describe(&twin->line).chars);
    intake_set_id(lane, twin, id);
    if (twin->objection)
        queue_hold(lane->client->queue, twin, NULL, NULL, NULL);
}

static void admit(void *data, const struct past *past)
{
    struct lane *lane = data;
    struct primenet *client = lane->client;
    struct arrival *arrival = &client->intake.arrival;
    struct job *jobs[ADMISSION_JOBS_MAX];
    struct job *twin = admission_find_twin(client, &arrival->line);
    size_t count = 0;
    if (assignment_has_jobs(client->queue, &arrival->line)) { /* by an import just now */
        lane_continue(lane);
    } else if (twin) {
        arrival->outcome = ARRIVAL_TAKEN;
        assign_twin(lane, twin, arrival->line.assignment_id);
    } else if ((count = admission_make_jobs(lane, past, arrival, jobs)) > 0) {
        log_info("PrimeNet assigned %s", workline_describe(&arrival->line).chars);
        queue_add(client->queue, jobs, count, stored, lane);
    } else {
        decline(lane, arrival);
    }
    tell(lane);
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
static int read_arrival(const struct primenet *client, const struct primenet_reply *reply,
                        struct arrival *arrival)
{
    *arrival = (struct arrival){
        .proof_power = proof_power_of(client, reply),
        .outcome = ARRIVAL_UNUSABLE,
        .why_not = {ERROR_INPUT, .text = "it sent an assignment that we have had"},
    };
    if (primenet_parse_assignment(reply, &arrival->line, &arrival->why_not) == 0)
        return 0;
    long exponent = primenet_number(reply, "n");
    arrival->line = (struct workline){.exponent = exponent > 0 ? (uint64_t)exponent : 0};
    primenet_hex_field(reply, "k", arrival->line.assignment_id);
    return -1;
}

void intake_take(struct lane *lane, const struct primenet_reply *reply,
                 const struct primenet_preference *preference, intake_judged *judged)
{
    struct primenet *client = lane->client;
    struct arrival *arrival = &client->intake.arrival;
    client->intake.judged = judged;
    bool is_valid = read_arrival(client, reply, arrival) == 0;
    arrival->preference = preference;
    enum fate fate = identity_fate(&client->identity, arrival->line.assignment_id);
    if (fate == FATE_LEFT_ALONE || assignment_has_jobs(client->queue, &arrival->line)) {
        lane_continue(lane);
        tell(lane);
    } else if (fate == FATE_VOID || !is_valid) {
        decline(lane, arrival);
        tell(lane);
    } else {
        past_find(client->history, &arrival->line.exponent, 1, admit, lane);
    }
}
