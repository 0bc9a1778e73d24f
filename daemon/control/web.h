/* web.h: the optional HTTP listener, which only ever shows things. For the loop thread. */
#pragma once

#include "daemon/loop/loop.h"

/* A table of these ends with one whose path is NULL, which answers for every other path. */
struct web_resource {
    const char *path, *content_type;
    char *(*print)(void *data); /* returns text from malloc */
};

struct web {
    const struct web_resource *resources;
    void *data;

    /* Its own. */
    struct MHD_Daemon *server;
    uv_poll_t poll;
    uv_timer_t timer;
};

/* Given the resources and their data. */
int web_open(struct web *web, struct loop *loop, const struct sockaddr_storage *address,
             struct error *err);

/* It does nothing unless the listener is open. */
void web_close(struct web *web);
