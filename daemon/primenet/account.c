#include "daemon/primenet/account.h"

#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "daemon/primenet/preference.h"
#include "daemon/primenet/supply.h"
#include "daemon/primenet/transaction.h"

#define NOTICE_KEY "PrimeNet options"

/* What the poorest GPU has for P-1. */
static uint64_t least_memory_mib(const struct cards *cards)
{
    uint64_t least = UINT64_MAX;
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        uint64_t memory = gpu->config->memory;
        if (!memory)
            memory = gpu->device.info.memory;
        least = MIN(least, memory);
    }
    return least >> 20;
}

static void adopt_user(struct primenet *client, const struct primenet_reply *reply)
{
    /* The anonymous account has an inner name, under which it takes no uploads. */
    const char *user = primenet_field(reply, "u");
    if (!primenet_is_name(user) || strcasecmp(client->config->user, "ANONYMOUS") == 0)
        user = client->config->user;
    if (strcmp(user, client->account.user) != 0)
        log_info("registered with PrimeNet for %s", user);
    snprintf(client->account.user, sizeof client->account.user, "%s", user);
}

static void adopt_guid(struct identity *identity, const struct primenet_reply *reply)
{
    char guid[PRIMENET_HEX_DIGITS + 1];
    if (primenet_hex_field(reply, "g", guid) && strcmp(guid, identity->guid) != 0)
        identity_set_guid(identity, guid);
}

static void registered(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    if (reply->code != PRIMENET_OK) {
        lane_halt(lane, transaction_refusal(reply).text, transaction_advice(reply));
        return;
    }
    if (transaction_is_for_this_computer(client)) {
        adopt_guid(&client->identity, reply);
        adopt_user(client, reply);
        client->account.registered = true;
    }
    /* An edit on the web site could ask for work that we cannot run, so ours replace it. */
    if (primenet_number(reply, "od") != client->account.options_counter)
        client_forget_options(client);
    lane_continue(lane);
}

static bool begin_register(struct lane *lane)
{
    struct primenet *client = lane->client;
    if (identity_is_sync_due(&client->identity) && client_sync_identity(lane))
        return true;
    if (client->identity.obsolete) {
        lane_halt(lane, "error 31, this version of owld is obsolete", ADVICE_UPGRADE);
        return true;
    }
    if (client->account.registered)
        return false;
    struct primenet_computer computer = {
        .user = client->config->user,
        .name = client->config->computer,
        .model = client->cards->gpus[0].device.info.name,
        .hardware_hash = client->identity.hardware_hash,
        .workers = client->cards->count,
        .memory_mib = least_memory_mib(client->cards),
        .hours_off = 24 - cards_hours_a_day(client->cards),
    };
    transact(lane, primenet_register(&computer), registered, NULL);
    return true;
}

const struct step step_register = {"register", begin_register};

/* Without its options the server would hand out the wrong work, but results can still go. */
static void options_answered(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    if (reply->code == PRIMENET_OK) {
        client->account.options_sent = true;
        client->account.options_counter = primenet_number(reply, "od");
        notice_clear(client->notices, NOTICE_KEY);
    } else {
        client->account.options_retry_at = loop_now(client->loop) + RARE_RETRY_SECONDS;
        notice_set(client->notices, NOTICE_KEY,
                   "PrimeNet refuses our options, so no work is fetched: %s\n  %s",
                   transaction_refusal(reply).text, transaction_advice(reply));
    }
    lane_continue(lane);
}

static bool begin_set_options(struct lane *lane)
{
    const struct primenet *client = lane->client;
    if (client->account.options_sent || loop_now(client->loop) < client->account.options_retry_at)
        return false;
    json_t *request =
        primenet_set_options(client->cards->count, client->config->primenet.days_of_work,
                             least_memory_mib(client->cards));
    transact(lane, request, options_answered, NULL);
    return true;
}

const struct step step_set_options = {"set the options", begin_set_options};

static void preference_answered(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    struct remote_worker *worker = &client->workers[lane->worker];
    const struct primenet_preference *wanted = preference_of(&client->cards->gpus[lane->worker]);
    bool has_alternative = !worker->uses_alternative && wanted->alternative != wanted->code;
    if (reply->code == PRIMENET_OK) {
        worker->preference_sent = true;
        client->account.options_counter = primenet_number(reply, "od");
    } else if (reply->code == PRIMENET_BAD_PREFERENCE && has_alternative) {
        log_warning("PrimeNet does not offer %s; asking for the nearest kind of work",
                    wanted->name);
        worker->uses_alternative = true;
    } else {
        supply_suspend(lane, lane->worker, transaction_refusal(reply).text,
                       ADVICE_CHECK_PREFERENCE);
    }
    lane_continue(lane);
}

static bool begin_set_preference(struct lane *lane)
{
    const struct primenet *client = lane->client;
    if (!client->account.options_sent)
        return false;
    for (unsigned i = 0; i < client->cards->count; i++) {
        const struct remote_worker *worker = &client->workers[i];
        const struct primenet_preference *wanted = preference_of(&client->cards->gpus[i]);
        if (wanted->code < 0 || worker->preference_sent ||
            loop_now(client->loop) < worker->fetch_at)
            continue;
        int code = worker->uses_alternative ? wanted->alternative : wanted->code;
        lane->worker = i;
        transact(lane, primenet_set_preference(i, code), preference_answered, NULL);
        return true;
    }
    return false;
}

const struct step step_set_preference = {"set a preference", begin_set_preference};
