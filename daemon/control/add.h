/* add.h: the request that adds work lines to the queue. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/jobs/queue.h"

void add_serve(struct server *server, struct queue *queue);
