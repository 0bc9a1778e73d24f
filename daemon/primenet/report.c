#include "daemon/primenet/report.h"

#include <inttypes.h>

#include "base/log.h"
#include "daemon/primenet/assignment.h"
#include "daemon/primenet/check_in.h"
#include "daemon/primenet/give_back.h"
#include "daemon/primenet/receipt.h"
#include "daemon/primenet/supply.h"
#include "daemon/primenet/transaction.h"

/* After so many in a row, more work would only be thrown away. */
enum { REFUSALS_MAX = 5 };

void report_retire(struct lane *lane, struct job *job, const char *proof_refusal)
{
    if (proof_refusal)
        receipt_add_proof_refusal(job, proof_refusal);
    else
        job->has_proof = false;
    const char *refusal = receipt_refusal(job);
    queue_retire(lane->client->queue, job, *refusal ? refusal : NULL, lane_stored, lane);
}

static bool is_accepted(const struct primenet *client, const json_t *result, int code)
{
    if (code == PRIMENET_NO_ASSIGNMENT) /* a duplicate, but only we can tell that it is ours */
        return client->report.is_repeat;
    if (code == PRIMENET_NOT_NEEDED)
        return client->report.is_repeat || !result_is_discovery(result);
    return code == PRIMENET_OK;
}

static void write_receipt(struct primenet *client, struct job *job,
                          const struct primenet_reply *reply, bool accepted)
{
    struct error reason = transaction_refusal(reply);
    struct receipt receipt = {.account = client->account.user, .is_accepted = accepted};

    /* A server that takes the proof has the result, as from a manual submission. */
    bool awaits_proof = job->has_proof && receipt_next_is_last(job);
    if (awaits_proof && reply->code != PRIMENET_OK)
        receipt.doubt = reason.text;
    else if (!accepted)
        receipt.refusal = reason.text;

    /* To hear the same again after `sync --resend` would prove nothing. */
    if (!accepted && (reply->code == PRIMENET_NO_ASSIGNMENT || reply->code == PRIMENET_NOT_NEEDED))
        receipt_set_sent(job, false);
    receipt_add(job, &receipt);
}

static void update_assignment(struct primenet *client, const struct job *job, int code,
                              bool accepted)
{
    struct identity *identity = &client->identity;
    const char *id = job->line.assignment_id;
    enum fate fate = identity_fate(identity, id);
    bool is_denied = code == PRIMENET_UNKNOWN_ASSIGNMENT || code == PRIMENET_NOT_NEEDED;
    if (is_denied) /* its other jobs may be in vain */
        check_in_hurry_for(client, &job->line);

    /* A duplicate may draw those codes too, while its assignment is open. */
    bool may_be_open = client->report.is_repeat && !client->report.closes;
    if (is_denied && !may_be_open) {
        identity_set_fate(identity, id, FATE_VOID);
    } else if (!accepted && fate == FATE_UNKNOWN) {
        identity_set_fate(identity, id, FATE_LEFT_ALONE);
    } else if (code == PRIMENET_OK && client->report.closes) {
        give_back_forget(client, job);
        client_note_closed(client, id);
    }
}

static void count_refusal(struct lane *lane, const struct job *job,
                          const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    if (reply->code == PRIMENET_OK)
        client->report.refusals = 0;
    else if (job->gpu != ANY_GPU && !client->report.is_repeat)
        client->report.refusals++;
    if (client->report.refusals < REFUSALS_MAX)
        return;
    struct error reason;
    error_set(&reason, ERROR_INPUT, "it refuses one result after another, the last with %s",
              transaction_refusal(reply).text);
    for (unsigned i = 0; i < client->cards->count; i++)
        supply_suspend(lane, i, reason.text, transaction_advice(reply));
}

static void save_receipt(struct lane *lane, struct job *job)
{
    if (receipt_next(job) || job->has_proof)
        queue_save(lane->client->queue, job, lane_stored, lane);
    else
        report_retire(lane, job, NULL);
}

static void reported(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    struct job *job = client_job(lane);
    if (!job || !receipt_next(job)) { /* the operator has marked it as sent */
        lane_done(lane);
        return;
    }
    bool accepted = is_accepted(client, receipt_next(job), reply->code);
    if (accepted)
        log_info("reported M%" PRIu64 ": %s", job->line.exponent, reply->detail);
    job->credit += primenet_credit(reply);
    write_receipt(client, job, reply, accepted);
    update_assignment(client, job, reply->code, accepted);
    count_refusal(lane, job, reply);

    save_receipt(lane, job);
}

static void report_failed(struct lane *lane, bool may_have_acted)
{
    struct job *job = client_job(lane);
    if (job && !may_have_acted && !lane->client->report.is_repeat) {
        receipt_set_sent(job, false);
        queue_save(lane->client->queue, job, NULL, NULL);
    }
}

/* A disk that takes no writes must not hold up a result, so the error does not matter. */
static void send_result(void *data, const struct error *err)
{
    (void)err;
    struct lane *lane = data;
    struct primenet *client = lane->client;
    const struct job *job = client_job(lane);
    if (!job || !receipt_next(job)) {
        lane_continue(lane);
        return;
    }
    const char *id = job->line.assignment_id;
    if (identity_fate(&client->identity, id) == FATE_VOID)
        id = "";
    client->report.closes = assignment_closes_with(client->queue, job);
    transact(lane, primenet_report(receipt_next(job), id, client->report.closes), reported,
             report_failed);
}

static void pass_over(struct lane *lane, struct job *job)
{
    log_info("%s: PrimeNet has no use for a result so small, which is not sent",
             workline_describe(&job->line).chars);
    receipt_add(job, &(struct receipt){.account = lane->client->account.user, .is_accepted = true});
    save_receipt(lane, job);
}

static void released(struct lane *lane, const struct primenet_reply *reply)
{
    struct job *job = client_job(lane);
    if (!job || !receipt_next(job)) {
        lane_done(lane);
        return;
    }
    give_back_note_answer(lane->client, job->line.assignment_id, reply);
    give_back_forget(lane->client, job);
    pass_over(lane, job);
}

/* An assignment that the result would have closed goes back instead. */
static void spare_server(struct lane *lane, struct job *job)
{
    struct primenet *client = lane->client;
    const char *id = job->line.assignment_id;
    if (assignment_is_held(job) && assignment_closes_with(client->queue, job) &&
        identity_fate(&client->identity, id) != FATE_VOID)
        transact(lane, primenet_give_back(id), released, NULL);
    else
        pass_over(lane, job);
}

static bool awaits_report(const struct lane *lane, const struct job *job)
{
    if (!job->results || client_is_tf1g(job))
        return false;
    if (!receipt_next(job))
        return !job->has_proof;
    return !job_is_offline(job) && assignment_reports_next(lane->client->queue, job);
}

static bool begin_report(struct lane *lane)
{
    struct primenet *client = lane->client;
    struct job *job = lane_pick(lane, &client->queue->outbox, awaits_report);
    if (!job)
        return false;
    if (!receipt_next(job)) {
        report_retire(lane, job, NULL);
        return true;
    }
    if (job_spares_server(job, receipt_next(job))) {
        spare_server(lane, job);
        return true;
    }
    /* The send goes on record first, so that a crash cannot hide that the next one repeats it. */
    client->report.is_repeat = receipt_was_sent(job);
    receipt_set_sent(job, true);
    queue_save(client->queue, job, send_result, lane);
    return true;
}

const struct step step_report = {"report a result", begin_report};
