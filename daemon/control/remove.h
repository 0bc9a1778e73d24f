/* remove.h: the request that takes jobs out of the queue. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/jobs/queue.h"

void remove_serve(struct server *server, struct queue *queue);
