/* stop.h: the request that ends the daemon, which is answered last of all. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/schedule/scheduler.h"

struct stopping {
    struct loop *loop;
    struct scheduler *scheduler;
    struct request *waiting;
};

void stop_serve(struct server *server, struct stopping *stopping);

/* Tells those who asked that all is saved, or why not. */
void stop_answer(struct stopping *stopping, const struct error *err);

/* Calls off a stop that waits for the running jobs, and returns whether there was one. */
bool stop_cancel(struct stopping *stopping);
