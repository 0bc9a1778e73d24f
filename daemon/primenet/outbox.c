/* Results on their way to PrimeNet. A job's notes hold what the server has said so far:
 *
 *   answered  how many of its results have had a final reply
 *   refusal   why one of them was refused
 *   doubt     a reply to the last that a duplicate would also draw; the upload then settles it
 *   expired   the server does not know the assignment, so another try goes without it
 *   account   the user that it was reported for
 *
 * An import sets keep_open if the rest of the assignment is another job. */
#include "daemon/primenet/outbox.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "daemon/primenet/account.h"
#include "daemon/primenet/identity.h"

static const char *note(const struct job *job, const char *key)
{
    return json_string_value(json_object_get(job->notes, key));
}

static void set_note(struct job *job, const char *key, json_t *value)
{
    if (!job->notes)
        job->notes = json_object();
    json_object_set_new(job->notes, key, value);
}

static size_t answered(const struct job *job)
{
    size_t count = json_integer_value(json_object_get(job->notes, "answered"));
    return count > job->accepted ? count : job->accepted;
}

static bool is_answered(const struct job *job)
{
    return answered(job) >= json_array_size(job->results);
}

bool outbox_awaits_upload(const struct lane *lane, const struct job *job)
{
    (void)lane;
    return job->results && job->has_proof && is_answered(job);
}

const char *outbox_account(const struct job *job)
{
    return note(job, "account");
}

bool outbox_is_in_doubt(const struct job *job)
{
    return note(job, "doubt") != NULL;
}

void outbox_forget_refusal(struct job *job)
{
    json_object_del(job->notes, "answered");
    json_object_del(job->notes, "refusal");
    free(job->refusal);
    job->refusal = NULL;
}

static void retire(struct lane *lane, struct job *job, const char *refusal)
{
    if (!refusal)
        job->has_proof = false;
    queue_retire(lane->client->queue, job, refusal, lane_stored, lane);
}

void outbox_close(struct lane *lane, struct job *job, const char *proof_refusal)
{
    const char *refusal = note(job, "refusal"), *doubt = note(job, "doubt");
    if (!refusal && proof_refusal)
        refusal = doubt ? doubt : proof_refusal;
    retire(lane, job, refusal);
}

static void reported(struct lane *lane, const struct primenet_reply *reply)
{
    struct job *job = queue_find(lane->client->queue, lane->job);
    if (!job) {
        lane_done(lane);
        return;
    }
    size_t index = answered(job);
    bool last = index + 1 == json_array_size(job->results);
    bool taken = reply->code == PRIMENET_OK || reply->code == PRIMENET_NO_ASSIGNMENT ||
                 reply->code == PRIMENET_NOT_NEEDED;
    bool in_doubt = last && job->has_proof && reply->code != PRIMENET_OK &&
                    (taken || reply->code == PRIMENET_UNKNOWN_ASSIGNMENT);

    if (taken)
        log_info("reported M%" PRIu64 ": %s", job->line.exponent, reply->detail);
    if (taken && job->accepted == index)
        job->accepted++;
    json_object_del(job->notes, "doubt");
    if (reply->code == PRIMENET_UNKNOWN_ASSIGNMENT)
        set_note(job, "expired", json_true());
    if (in_doubt || !taken)
        set_note(job, in_doubt ? "doubt" : "refusal", json_string(transaction_refusal(reply).text));
    set_note(job, "answered", json_integer((json_int_t)index + 1));
    set_note(job, "account", json_string(lane->client->account));
    if (reply->code != PRIMENET_OK)
        identity_spend_id(&lane->client->identity, job->line.assignment_id);

    if (!last || (job->has_proof && (taken || in_doubt)))
        queue_save(lane->client->queue, job, lane_stored, lane);
    else
        retire(lane, job, note(job, "refusal"));
}

static bool awaits_report(const struct lane *lane, const struct job *job)
{
    return job->results && job->line.exponent < PRIMENET_EXPONENT_END &&
           !outbox_awaits_upload(lane, job);
}

static bool begin_report(struct lane *lane)
{
    struct job *job = lane_pick(lane, &lane->client->queue->outbox, awaits_report);
    if (!job)
        return false;
    size_t index = answered(job), count = json_array_size(job->results);
    bool closes = index + 1 == count && !json_is_true(json_object_get(job->notes, "keep_open"));
    const char *id = json_object_get(job->notes, "expired") ? "" : job->line.assignment_id;
    if (index < count)
        transact(lane, primenet_report(json_array_get(job->results, index), id, closes), reported);
    else
        retire(lane, job, note(job, "refusal"));
    return true;
}

const struct step step_report = {"report a result", begin_report};
