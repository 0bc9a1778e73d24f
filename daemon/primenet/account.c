#include "daemon/primenet/account.h"

#include <string.h>

#include "base/log.h"
#include "daemon/primenet/identity.h"
#include "daemon/primenet/supply.h"

#define ASK_TO_ADMIT                                                                               \
    "Ask the GIMPS administrators to admit the program \"Linux64,owld,v" OWLD_VERSION              \
    "\", then run: owlctl sync"
#define ASK_TO_UPGRADE "Upgrade owld, or report this to its maintainers; then run: owlctl sync"

struct error transaction_refusal(const struct primenet_reply *reply)
{
    struct error refusal;
    error_set(&refusal, ERROR_INPUT, "error %d, %s", reply->code, reply->detail);
    return refusal;
}

static void forget_options(struct primenet *client)
{
    client->options_sent = false;
    for (size_t i = 0; i < DEVICES_MAX; i++)
        client->workers[i].preference_sent = false;
}

/* The server may have made an assignment without our hearing of it. */
static void suspect_lost_assignment(struct lane *lane)
{
    if (lane->client->reserving)
        client_suspect_loss(lane);
}

/* Registers again, and then repeats the request. */
static void start_over(struct lane *lane, const char *reason)
{
    lane->client->registered = false;
    lane_fail(lane, "%s", reason);
    if (!lane->client->options_sent)
        lane->cursor = 0;
}

static void act_on_code(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    struct error refusal = transaction_refusal(reply);
    switch (reply->code) {
    case PRIMENET_OK:
    case PRIMENET_BAD_PARAMETER:
    case PRIMENET_NO_ASSIGNMENT:
    case PRIMENET_UNKNOWN_ASSIGNMENT:
    case PRIMENET_BAD_ASSIGNMENT_TYPE:
    case PRIMENET_BAD_RESULT_TYPE:
    case PRIMENET_BAD_PREFERENCE:
    case PRIMENET_NOT_NEEDED:
    case PRIMENET_ILLEGAL_RESIDUE:
        client->on_answer(lane, reply);
        break;
    case PRIMENET_BAD_VERSION:
    case PRIMENET_BAD_TRANSACTION:
        lane_halt(lane, refusal.text, ASK_TO_UPGRADE);
        break;
    case PRIMENET_ACCESS_DENIED:
        lane_halt(lane, refusal.text, ASK_TO_ADMIT);
        break;
    case PRIMENET_UNKNOWN_USER:
        lane_halt(lane, refusal.text,
                  "Correct `user` in the configuration, then run: owlctl reload");
        break;
    case PRIMENET_OBSOLETE_CLIENT:
        client->identity.obsolete = client->identity.unsaved = true;
        lane_continue(lane);
        break;
    case PRIMENET_UNKNOWN_COMPUTER:
    case PRIMENET_IDENTITY_MISMATCH:
        identity_renew(&client->identity);
        forget_options(client);
        start_over(lane, refusal.text);
        break;
    case PRIMENET_OPTIONS_MISMATCH:
        forget_options(client);
        start_over(lane, refusal.text);
        break;
    case PRIMENET_STALE_COMPUTER:
        start_over(lane, refusal.text);
        break;
    default: /* busy, a fault of the database, or a code that we do not know */
        suspect_lost_assignment(lane);
        lane_fail(lane, "%s", refusal.text);
    }
}

static void on_reply(struct lane *lane, const struct http_reply *http)
{
    struct primenet_reply reply;
    struct error err;
    if (!lane_accepts(lane, http)) {
        if (http->delivered)
            suspect_lost_assignment(lane);
    } else if (primenet_parse_reply(http->body, http->size, &reply, &err) < 0) {
        suspect_lost_assignment(lane);
        lane_fail(lane, "%s", err.text);
    } else {
        act_on_code(lane, &reply);
        json_decref(reply.fields);
    }
    lane->client->reserving = false;
}

void transact(struct lane *lane, json_t *request, transaction_answered *answered)
{
    lane->client->on_answer = answered;
    primenet_seal(request, lane->client->identity.guid);
    lane_send(lane,
              (struct http_request){.url = lane->client->config->primenet.url, .query = request},
              on_reply);
}

/* What the poorest GPU has for P-1. */
static uint64_t least_memory_mib(const struct primenet *client)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < client->cards->count; i++) {
        const struct gpu *gpu = &client->cards->gpus[i];
        uint64_t memory = gpu->config->memory ? gpu->config->memory : gpu->device.info.memory;
        least = memory < least ? memory : least;
    }
    return least >> 20;
}

static void registered(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    if (reply->code != PRIMENET_OK) {
        lane_halt(lane, transaction_refusal(reply).text, ASK_TO_ADMIT);
        return;
    }
    char guid[PRIMENET_HEX_DIGITS + 1];
    if (primenet_hex_field(reply, "g", guid) && strcmp(guid, client->identity.guid) != 0) {
        memcpy(client->identity.guid, guid, sizeof guid);
        client->identity.unsaved = true;
    }

    /* The anonymous account has an inner name, under which it takes no uploads. */
    const char *user = primenet_field(reply, "u"), *configured = lane->client->config->user;
    bool adopt = primenet_is_name(user) && strcmp(configured, "ANONYMOUS") != 0;
    if (!client->account[0])
        log_info("registered with PrimeNet for %s", adopt ? user : configured);
    snprintf(client->account, sizeof client->account, "%s", adopt ? user : configured);

    /* An edit on the web site could ask for work that we cannot run, so ours replace it. */
    if (primenet_number(reply, "od") != client->options_counter)
        forget_options(client);
    client->registered = true;
    lane_continue(lane);
}

static bool begin_register(struct lane *lane)
{
    struct primenet *client = lane->client;
    /* A full disk must not hold up the results, once the GUID is safe. */
    bool can_wait = client->identity.guid_is_saved && client->identity.save_failed;
    if (!can_wait && identity_sync(lane))
        return true;
    if (client->identity.obsolete) {
        lane_halt(lane, "error 31, this version of owld is obsolete", ASK_TO_UPGRADE);
        return true;
    }
    if (client->registered)
        return false;
    struct primenet_computer computer = {
        .user = client->config->user,
        .name = client->config->computer,
        .model = client->cards->gpus[0].device.info.name,
        .hardware_hash = client->identity.hardware_hash,
        .workers = client->cards->count,
        .memory_mib = least_memory_mib(client),
    };
    transact(lane, primenet_register(&computer), registered);
    return true;
}

const struct step step_register = {"register", begin_register};

/* Without its options the server would hand out the wrong work, but results can still go. */
static void options_answered(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    client->options_sent = true;
    client->options_refused = reply->code != PRIMENET_OK;
    client->options_counter = primenet_number(reply, "od");
    if (client->options_refused)
        notice_set(lane->client->notices, "PrimeNet options",
                   "PrimeNet refuses our options, so no work is fetched: %s\n  " ASK_TO_UPGRADE,
                   transaction_refusal(reply).text);
    else
        notice_clear(lane->client->notices, "PrimeNet options");
    lane_continue(lane);
}

static void preference_answered(struct lane *lane, const struct primenet_reply *reply)
{
    struct remote_worker *worker = &lane->client->workers[lane->worker];
    const struct primenet_preference *wanted =
        supply_preference(&lane->client->cards->gpus[lane->worker]);
    if (reply->code == PRIMENET_BAD_PREFERENCE && !worker->uses_alternative &&
        wanted->alternative != wanted->code) {
        log_warning("PrimeNet does not offer %s; asking for the nearest kind of work",
                    wanted->name);
        worker->uses_alternative = true;
    } else {
        worker->preference_sent = true;
        worker->preference_refused = reply->code != PRIMENET_OK;
        if (worker->preference_refused)
            supply_suspend(lane, transaction_refusal(reply).text);
        else
            lane->client->options_counter = primenet_number(reply, "od");
    }
    lane_continue(lane);
}

static bool begin_set_options(struct lane *lane)
{
    const struct primenet *client = lane->client;
    if (!lane->client->options_sent) {
        transact(lane,
                 primenet_set_options(client->cards->count, client->config->primenet.days_of_work,
                                      least_memory_mib(client)),
                 options_answered);
        return true;
    }
    for (unsigned i = 0; i < client->cards->count; i++) {
        const struct remote_worker *worker = &lane->client->workers[i];
        const struct primenet_preference *wanted = supply_preference(&client->cards->gpus[i]);
        if (worker->preference_sent || wanted->code < 0)
            continue;
        lane->worker = i;
        transact(lane,
                 primenet_set_preference(i, worker->uses_alternative ? wanted->alternative
                                                                     : wanted->code),
                 preference_answered);
        return true;
    }
    return false;
}

const struct step step_set_options = {"set the options", begin_set_options};
