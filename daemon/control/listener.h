/* listener.h: a socket whose clients send lines, and get an answer to each in turn.
 * No client can hold up the loop or another client, whatever it sends or fails to read. */
#pragma once

#include <stdbool.h>
#include <uv.h>

#include "base/error.h"

struct connection;

struct listener_protocol {
    size_t line_max;
    const char *too_long; /* the last words to a client whose line is longer */

    /* Must lead to one connection_answer, now or later. The line lasts as long as the call. */
    void (*on_line)(struct connection *connection, void *data, const char *line, size_t size);
};

/* Replaces a socket that nobody listens on. Only its owner and group may connect. */
struct listener *listener_open_local(uv_loop_t *loop, const char *path,
                                     const struct listener_protocol *protocol, void *data,
                                     struct error *err);

struct listener *listener_open_tcp(uv_loop_t *loop, const struct sockaddr *address,
                                   const struct listener_protocol *protocol, void *data,
                                   struct error *err);

/* Takes no more clients, and removes a local socket. Answers may still be given. */
void listener_close(struct listener *listener);

/* Takes over `text`, which is NULL to say nothing. The connection may be gone afterwards. */
void connection_answer(struct connection *connection, char *text, size_t size, bool then_close);
