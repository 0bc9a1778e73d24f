/* transaction.h: one request to PrimeNet, and the outcomes that mean the same for every request. */
#pragma once

#include "daemon/primenet/client.h"

#define ADVICE_ASK_TO_ADMIT                                                                        \
    "Ask the GIMPS administrators to admit the program \"Linux64,owld,v" OWLD_VERSION              \
    "\", then run: owlctl sync"
#define ADVICE_UPGRADE "Upgrade owld, or report this to its maintainers; then run: owlctl sync"

/* Sends the request, which it releases. `failed` may be NULL. */
void transact(struct lane *lane, json_t *request, transaction_answered *answered,
              transaction_failed *failed);

/* "error 7, the server's words". */
struct error transaction_refusal(const struct primenet_reply *reply);

/* Whether the computer still has the GUID that the last request had. An import can change it. */
bool transaction_is_for_this_computer(const struct primenet *client);

/* Whether the server refuses owld itself, rather than what was asked. */
bool transaction_refuses_program(const struct primenet_reply *reply);

/* What the operator can do about a refusal that nothing here explains. */
const char *transaction_advice(const struct primenet_reply *reply);
