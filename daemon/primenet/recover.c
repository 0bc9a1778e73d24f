#include "daemon/primenet/recover.h"

#include <sys/param.h>

#include "daemon/primenet/admission.h"
#include "daemon/primenet/give_back.h"
#include "daemon/primenet/intake.h"
#include "daemon/primenet/preference.h"
#include "daemon/primenet/transaction.h"

enum { LISTED_MAX = 10000 };

void recover_all(struct primenet *client)
{
    for (unsigned i = 0; i < client->cards->count; i++) {
        intake_suspect_loss(client, i);
        client->workers[i].recover_tf1g = true;
        if (client->workers[i].is_release_refused)
            identity_set_release_owed(&client->identity, i, true);
    }
    client->give_back.is_relisting = true;
}

bool recover_is_pending(const struct primenet *client)
{
    for (unsigned i = 0; i < client->cards->count; i++)
        if (client->workers[i].recover_tf1g && preference_is_tf1g(&client->cards->gpus[i]))
            return true;
    return intake_is_unsure(client) || client->identity.releases_owed;
}

static void counted(struct lane *lane, const struct primenet_reply *reply)
{
    struct remote_worker *worker = &lane->client->workers[lane->worker];
    if (reply->code == PRIMENET_OK && lane->client->give_back.is_relisting) {
        lane->client->give_back.is_relisting = false;
        give_back_forget_refusals(lane->client);
    }
    long count = primenet_number(reply, "a");
    worker->recover = reply->code == PRIMENET_OK && count > 0;
    if (worker->recover)
        worker->recover_index = MIN(count, LISTED_MAX);
    lane->client->intake.recovery_failed = false;
    lane_continue(lane);
}

/* The list is read from its end, so that an assignment which closes meanwhile hides no other. */
static void listed(struct lane *lane, const struct primenet_reply *reply)
{
    struct remote_worker *worker = &lane->client->workers[lane->worker];
    if (worker->recover_index > 0) { /* unless it is to be read again */
        worker->recover_index--;
        worker->recover = worker->recover_index > 0;
    }
    lane->client->intake.recovery_failed = false;

    if (reply->code == PRIMENET_OK && *primenet_field(reply, "k"))
        intake_take(lane, reply, NULL, NULL);
    else
        lane_continue(lane);
}

static void failed(struct lane *lane, bool may_have_acted)
{
    (void)may_have_acted;
    lane->client->intake.recovery_failed = true;
}

static bool begin_recover(struct lane *lane)
{
    struct primenet *client = lane->client;
    if (!client->intake.has_begun && client->identity.asking)
        recover_all(client);
    client->intake.has_begun = true;

    if (!intake_is_ready(client) || !admission_can_judge(client))
        return false;
    for (unsigned i = 0; i < client->cards->count; i++) {
        struct remote_worker *worker = &client->workers[i];
        if (client->identity.is_unused)
            worker->recover = false;
        if (!worker->recover)
            continue;
        lane->worker = i;
        transact(lane, primenet_recover(i, worker->recover_index),
                 worker->recover_index ? listed : counted, failed);
        return true;
    }
    return false;
}

const struct step step_recover = {"list our assignments", begin_recover};
