/* client.h: owlctl's connection to the daemon, made at the first request. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/field.h"
#include "protocol/control.h"

struct client {
    const char *socket; /* NULL for this user's daemon or, failing that, the service */
    bool is_patient;    /* the reply may take any time */
    FILE *connection;
};

/* Sends the request, which it releases, and returns the reply. A refusal fails with the daemon's
 * reason, as ERROR_INPUT if the request was at fault. */
json_t *client_call(struct client *client, json_t *request, struct error *err);

/* The same, but gives the reply's line as it is, for the caller to free or to decode. */
char *client_call_raw(struct client *client, const json_t *request, struct error *err);
json_t *client_decode(const char *text, struct error *err);

/* As client_call, for a reply that comes in pages: calls `visit` for each item of the list under
 * `key`. */
int client_list(struct client *client, json_t *request, const char *key,
                void (*visit)(void *data, json_t *item), void *data, struct error *err);

void client_close(struct client *client);
