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

/* Its clients point to it, so it stays until the process ends. */
struct listener *listener_new(const struct listener_protocol *protocol, void *data);

/* Takes clients from `fd`, a bound socket that it takes over, in place of any before it. */
int listener_take(struct listener *listener, uv_loop_t *loop, int fd, struct error *err);

/* Takes no more clients. Answers may still be given. */
void listener_close(struct listener *listener);

/* Takes over `text`. The connection may be gone afterwards. */
void connection_answer(struct connection *connection, char *text, size_t size);
