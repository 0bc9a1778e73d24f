/* add.h: the request that queues work lines. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/history/history.h"
#include "daemon/schedule/scheduler.h"

struct adder {
    struct history *history;
    const struct scheduler *scheduler;
};

void add_serve(struct server *server, struct adder *adder);
