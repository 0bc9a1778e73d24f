#include "daemon/primenet/give_back.h"

#include "base/log.h"
#include "daemon/primenet/assignment.h"
#include "daemon/primenet/transaction.h"

#define NOTICE_KEY "PrimeNet returns"

void give_back_forget(struct primenet *client, const struct job *job)
{
    struct job *other = assignment_next(client->queue, &job->line, NULL);
    while (other) {
        struct job *next = assignment_next(client->queue, &job->line, other);
        if (other->list == &client->queue->outbox && !other->results)
            queue_drop(client->queue, other, NULL, NULL);
        other = next;
    }
}

bool give_back_note_answer(struct primenet *client, const char *id,
                           const struct primenet_reply *reply)
{
    bool is_gone = reply->code == PRIMENET_OK || reply->code == PRIMENET_UNKNOWN_ASSIGNMENT ||
                   reply->code == PRIMENET_NOT_NEEDED;
    if (is_gone) {
        json_object_del(client->give_back.refused, id);
        if (!json_object_size(client->give_back.refused))
            notice_clear(client->notices, NOTICE_KEY);
        client_note_closed(client, id);
        return true;
    }
    json_object_set_new(client->give_back.refused, id, json_true());
    notice_set(client->notices, NOTICE_KEY,
               "PrimeNet does not take back an assignment: %s\n"
               "  It will expire, or `owlctl sync` tries again.",
               transaction_refusal(reply).text);
    identity_set_fate(&client->identity, id, FATE_VOID);
    return false;
}

void give_back_forget_refusals(struct primenet *client)
{
    json_object_clear(client->give_back.refused);
    notice_clear(client->notices, NOTICE_KEY);
}

static const char *first_stray(const struct primenet *client)
{
    return json_string_value(json_array_get(client->intake.strays, 0));
}

static void stray_given_back(struct lane *lane, const struct primenet_reply *reply)
{
    give_back_note_answer(lane->client, first_stray(lane->client), reply);
    json_array_remove(lane->client->intake.strays, 0);
    lane_done(lane);
}

static void job_given_back(struct lane *lane, const struct primenet_reply *reply)
{
    struct job *job = client_job(lane);
    if (job) {
        if (give_back_note_answer(lane->client, job->line.assignment_id, reply))
            log_info("gave back %s", workline_describe(&job->line).chars);
        give_back_forget(lane->client, job);
    }
    lane_done(lane);
}

/* The assignment's results go first, as they need its id. */
static bool awaits_return(const struct lane *lane, const struct job *job)
{
    return !job->results && !client_is_tf1g(job) &&
           !assignment_rest(lane->client->queue, job).has_results;
}

/* If it has other work, the end of that closes it. */
static bool is_last_of_assignment(struct primenet *client, const struct job *job)
{
    return assignment_is_held(job) && !assignment_rest(client->queue, job).has_work &&
           identity_fate(&client->identity, job->line.assignment_id) != FATE_VOID;
}

static bool begin_give_back(struct lane *lane)
{
    struct primenet *client = lane->client;
    if (first_stray(client)) {
        transact(lane, primenet_give_back(first_stray(client)), stray_given_back, NULL);
        return true;
    }
    struct job *job = lane_pick(lane, &client->queue->outbox, awaits_return);
    if (!job)
        return false;
    if (is_last_of_assignment(client, job))
        transact(lane, primenet_give_back(job->line.assignment_id), job_given_back, NULL);
    else
        queue_drop(client->queue, job, lane_stored, lane);
    return true;
}

const struct step step_give_back = {"give back work", begin_give_back};
