/* status.h: the answer to "is all well?", as JSON and as metrics, and acknowledging its notices. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/control/web.h"
#include "daemon/daemon.h"
#include "daemon/primenet/primenet.h"

struct status {
    struct daemon *daemon;
    const struct primenet *primenet;
    struct web web;
};

/* It opens the listener for metrics too, if there is to be one. */
int status_serve(struct server *server, struct status *status, struct error *err);

void status_close(struct status *status);
