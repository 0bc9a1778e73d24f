/* sync.h: the requests that have PrimeNet talked to now, and decide on results that are set aside.
 */
#pragma once

#include "daemon/control/server.h"
#include "daemon/history/history.h"
#include "daemon/primenet/primenet.h"

struct syncer {
    struct history *history;
    struct primenet *primenet;
};

void sync_serve(struct server *server, struct syncer *syncer);
