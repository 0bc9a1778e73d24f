/* request.h: one request on the control socket, and its answer. For the loop thread. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/error.h"

/* A request stays valid, even if its client leaves, until it is answered, once, by a call below. */
struct request {
    void *context; /* what its command was registered with */
    json_t *fields;
    json_t *reply;        /* its handler's, to keep one that is not yet due */
    struct request *next; /* in a list of those that wait */
    double deadline;      /* likewise */
    struct connection *connection;
};

/* Takes over `reply`, an object or NULL, and adds "ok": true. */
void request_reply(struct request *request, json_t *reply);

void request_fail(struct request *request, const struct error *err);

/* Fails it as a bad request. */
PRINTF_LIKE(2) void request_refuse(struct request *request, const char *format, ...);

/* A completion that gives request->reply, or the error. */
void request_conclude(void *request, const struct error *err);

/* The key "from" of a request for a page. Returns false, having answered, if it is wrong. */
bool request_read_from(struct request *request, json_int_t *from);
