/* server.h: the control socket. For the loop thread. */
#pragma once

#include "daemon/daemon.h"

/* A request stays valid, even if its client leaves, until it is answered, once, by a call below. */
struct request {
    struct daemon *daemon;
    json_t *fields;
};

/* Takes over `reply`, an object or NULL, and adds "ok": true. */
void request_reply(struct request *request, json_t *reply);

void request_fail(struct request *request, const struct error *err);
