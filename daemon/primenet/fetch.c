#include "daemon/primenet/fetch.h"

#include "daemon/primenet/intake.h"
#include "daemon/primenet/preference.h"
#include "daemon/primenet/supply.h"
#include "daemon/primenet/transaction.h"

static void refused(struct lane *lane, const struct primenet_reply *reply)
{
    const char *advice = ADVICE_CHECK_PREFERENCE;
    if (transaction_refuses_program(reply))
        advice = transaction_advice(reply);
    supply_suspend(lane, lane->worker, transaction_refusal(reply).text, advice);
    if (reply->code == PRIMENET_BAD_PREFERENCE)
        lane->client->workers[lane->worker].preference_sent = false;
}

static void judged(struct lane *lane, const struct arrival *arrival)
{
    struct primenet *client = lane->client;
    if (arrival->outcome == ARRIVAL_TAKEN) {
        identity_set_small_work(&client->identity, arrival->line.exponent < SMALL_EXPONENT_END);
        supply_succeed(lane);
    } else if (arrival->why_not.kind == ERROR_SYSTEM) {
        supply_suspend(lane, lane->worker, arrival->why_not.text,
                       "Mend that, then run: owlctl sync");
    } else if (arrival->outcome == ARRIVAL_UNUSABLE || !intake_is_ready(client)) {
        supply_postpone(lane, arrival->why_not.text);
    }
}

static void fetched(struct lane *lane, const struct primenet_reply *reply)
{
    if (reply->code == PRIMENET_OK) {
        intake_take(lane, reply, lane->client->workers[lane->worker].fetched_under, judged);
        return;
    }
    if (reply->code == PRIMENET_NO_ASSIGNMENT)
        supply_postpone(lane, reply->detail);
    else
        refused(lane, reply);
    lane_done(lane);
}

static bool begin_fetch(struct lane *lane)
{
    const struct primenet *client = lane->client;
    if (!intake_is_ready(client) || !supply_shortage(lane, SUPPLIER_PRIMENET))
        return false;
    struct primenet_wish wish = preference_wish(client->cards, &client->cards->gpus[lane->worker]);
    intake_ask(lane, primenet_get_work(lane->worker, &wish), fetched);
    return true;
}

const struct step step_fetch = {"fetch work", begin_fetch};
