/* results.h: the request that lists results. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/jobs/queue.h"

void results_serve(struct server *server, struct queue *queue);
