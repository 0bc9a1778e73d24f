/* site.h: what the daemon shows at `metrics_listen`: metrics, status, and a page for people.
 * None of it holds a credential. For the loop thread. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/web/http.h"
#include "daemon/web/trends.h"

struct site {
    struct cards *cards;
    struct history *history;
    json_t *(*report)(void *status);
    char *(*metrics)(void *status);
    void *status;

    /* Its own. */
    struct http_listener listener;
    struct trends *trends;
    struct task *asking; /* the other nodes */
    struct http_request **askers;
    size_t asker_count;
};

/* Given the fields before its own. It does nothing unless `metrics_listen` is set. */
int site_open(struct site *site, struct error *err);

void site_close(struct site *site);
