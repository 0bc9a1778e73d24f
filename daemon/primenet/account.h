/* account.h: registration, options, and what is common to all transactions. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_register, step_set_options;

/* Sends the request, which it releases. It deals with failures, and with the error codes that mean
 * the same for every transaction; `answered` gets the other replies, and must end the step. */
void transact(struct lane *lane, json_t *request, transaction_answered *answered);

/* "error 7, the server's words". */
struct error transaction_refusal(const struct primenet_reply *reply);
