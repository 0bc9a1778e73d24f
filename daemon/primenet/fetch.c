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

static void fetched(struct lane *lane, const struct primenet_reply *reply)
{
    struct intake intake;
    if (reply->code == PRIMENET_NO_ASSIGNMENT) {
        supply_postpone(lane, reply->detail);
        lane_done(lane);
    } else if (reply->code != PRIMENET_OK) {
        refused(lane, reply);
        lane_done(lane);
    } else if (intake_take(lane, reply, &intake)) {
        identity_set_small_work(&lane->client->identity, intake.line.exponent < SMALL_EXPONENT_END);
        supply_succeed(lane);
    } else if (intake.why_not.kind == ERROR_SYSTEM) {
        supply_suspend(lane, lane->worker, intake.why_not.text, "Mend that, then run: owlctl sync");
    } else {
        supply_postpone(lane, intake.why_not.text);
    }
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
