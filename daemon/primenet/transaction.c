#include "daemon/primenet/transaction.h"

#include <string.h>

#include "base/log.h"

struct error transaction_refusal(const struct primenet_reply *reply)
{
    struct error refusal;
    error_set(&refusal, ERROR_INPUT, "error %d, %s", reply->code, reply->detail);
    return refusal;
}

bool transaction_is_for_this_computer(const struct primenet *client)
{
    return strcmp(client->transaction.guid, client->identity.guid) == 0;
}

bool transaction_refuses_program(const struct primenet_reply *reply)
{
    return reply->code == PRIMENET_BAD_VERSION || reply->code == PRIMENET_BAD_TRANSACTION ||
           reply->code == PRIMENET_ACCESS_DENIED;
}

const char *transaction_advice(const struct primenet_reply *reply)
{
    if (reply->code == PRIMENET_BAD_VERSION || reply->code == PRIMENET_BAD_TRANSACTION)
        return ADVICE_UPGRADE;
    return ADVICE_ASK_TO_ADMIT;
}

static void tell_failure(struct lane *lane, bool may_have_acted)
{
    if (lane->client->transaction.failed)
        lane->client->transaction.failed(lane, may_have_acted);
}

/* Registers again, and then repeats the request. */
static void start_over(struct lane *lane, const char *reason)
{
    lane->client->account.registered = false;
    tell_failure(lane, false);
    lane_fail(lane, "%s", reason);
    if (!lane->client->account.options_sent)
        lane->cursor = 0;
}

static void become_new_computer(struct primenet *client, const char *reason)
{
    if (!transaction_is_for_this_computer(client))
        return;
    log_warning("registering with PrimeNet as a new computer: %s", reason);
    identity_replace(&client->identity, NULL, NULL);
    client_forget_options(client);
}

static void act_on_code(struct lane *lane, const struct primenet_reply *reply)
{
    struct primenet *client = lane->client;
    struct error refusal = transaction_refusal(reply);
    switch (reply->code) {
    case PRIMENET_OK:
    case PRIMENET_BAD_VERSION:
    case PRIMENET_BAD_TRANSACTION:
    case PRIMENET_BAD_PARAMETER:
    case PRIMENET_ACCESS_DENIED:
    case PRIMENET_NO_ASSIGNMENT:
    case PRIMENET_UNKNOWN_ASSIGNMENT:
    case PRIMENET_BAD_ASSIGNMENT_TYPE:
    case PRIMENET_BAD_RESULT_TYPE:
    case PRIMENET_BAD_PREFERENCE:
    case PRIMENET_NOT_NEEDED:
    case PRIMENET_ILLEGAL_RESIDUE:
        client->transaction.answered(lane, reply);
        break;
    case PRIMENET_UNKNOWN_USER:
        tell_failure(lane, false);
        lane_halt(lane, refusal.text,
                  "Correct `user` in the configuration, then run: owlctl reload");
        break;
    case PRIMENET_OBSOLETE_CLIENT:
        identity_set_obsolete(&client->identity, true);
        tell_failure(lane, false);
        lane_continue(lane);
        break;
    case PRIMENET_UNKNOWN_COMPUTER:
    case PRIMENET_IDENTITY_MISMATCH:
        become_new_computer(client, refusal.text);
        start_over(lane, refusal.text);
        break;
    case PRIMENET_OPTIONS_MISMATCH:
        client_forget_options(client);
        start_over(lane, refusal.text);
        break;
    case PRIMENET_STALE_COMPUTER:
        start_over(lane, refusal.text);
        break;
    default: /* busy, a fault of the database, or a code that we do not know */
        tell_failure(lane, true);
        lane_fail(lane, "%s", refusal.text);
    }
}

static void on_reply(struct lane *lane, const struct http_reply *http)
{
    struct primenet_reply reply;
    struct error err;
    if (!lane_accepts(lane, http)) {
        tell_failure(lane, http->delivered);
    } else if (primenet_parse_reply(http->body, http->size, &reply, &err) < 0) {
        tell_failure(lane, true);
        lane_fail(lane, "%s", err.text);
    } else {
        act_on_code(lane, &reply);
        json_decref(reply.fields);
    }
}

void transact(struct lane *lane, json_t *request, transaction_answered *answered,
              transaction_failed *failed)
{
    struct primenet *client = lane->client;
    client->transaction.answered = answered;
    client->transaction.failed = failed;
    memcpy(client->transaction.guid, client->identity.guid, sizeof client->identity.guid);
    primenet_seal(request, client->identity.guid);
    struct http_request http = {.url = client->config->primenet.url, .query = request};
    if (!lane_send(lane, http, on_reply))
        tell_failure(lane, false);
}
