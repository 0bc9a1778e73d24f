/* status.h: the answer to "is all well?", as JSON and as metrics, and acknowledging its notices. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/daemon.h"
#include "daemon/primenet/primenet.h"

struct status {
    struct daemon *daemon;
    const struct primenet *primenet;
};

void status_serve(struct server *server, struct status *status);

/* Given a struct status, these return the report, and its figures as Prometheus text. The caller
 * frees them. */
json_t *status_report(void *status);
char *status_metrics(void *status);
