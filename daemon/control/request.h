/* request.h: one request on the control socket, and its answer. For the loop thread. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "base/text.h"

/* A request stays valid, even if its client leaves, until it is answered, once, by a call below. */
struct request {
    void *context; /* what its command was registered with */
    json_t *fields;
    json_t *reply;        /* its handler's, to keep one that is not yet due */
    struct request *next; /* in a list of those that wait */
    double deadline;      /* likewise */
    struct connection *connection;

    size_t awaited; /* see request_await */
    struct error first_error;
};

/* Takes over `reply`, an object or NULL, and adds "ok": true. */
void request_reply(struct request *request, json_t *reply);

void request_fail(struct request *request, const struct error *err);

/* Fails it as a bad request. */
PRINTF_LIKE(2) void request_refuse(struct request *request, const char *format, ...);

/* A completion that gives request->reply, or the error. */
void request_conclude(void *request, const struct error *err);

/* For a request that waits on many changes. Each call of the first is to be matched by one of the
 * second, a completion, and the last of those concludes the request. It returns the request. */
struct request *request_await(struct request *request);
void request_arrive(void *request, const struct error *err);

/* Takes over `text`, a whole reply with its newline. */
void request_reply_encoded(struct request *request, char *text, size_t size);

/* A key that is true, false or absent. Returns false, having answered, if it is none of these. */
bool request_read_flag(struct request *request, const char *key, bool *flag);

/* The key "gpu", a number or a text, as a text; "" if it is absent, and "?" if it is neither. */
struct text request_gpu_name(const struct request *request);

/* The key "from" of a request for a page. Returns false, having answered, if it is wrong. */
bool request_read_from(struct request *request, json_int_t *from);
