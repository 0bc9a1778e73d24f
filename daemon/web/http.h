/* http.h: an HTTP listener that only ever shows things. For the loop thread. */
#pragma once

#include "daemon/loop/loop.h"

/* A request stays valid, even if its client leaves, until it is answered. */
struct http_request;

/* A table of these ends with a zeroed one. */
struct http_resource {
    const char *path, *content_type;
    const char *text;                                        /* if it never changes; or else */
    void (*serve)(struct http_request *request, void *data); /* leads to one http_answer */
};

struct http_listener {
    const struct http_resource *resources;
    void *data;

    /* Its own. */
    struct MHD_Daemon *server;
    uv_poll_t poll;
    uv_timer_t timer;
};

/* Given the resources and their data. */
int http_listen(struct http_listener *listener, struct loop *loop,
                const struct sockaddr_storage *address, struct error *err);

/* Frees the port, once the loop has ended. It does nothing unless the listener is open. */
void http_stop_listening(struct http_listener *listener);

/* Takes over the body, which is text from malloc. */
void http_answer(struct http_request *request, char *body);
