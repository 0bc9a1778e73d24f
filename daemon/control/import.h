/* import.h: the request with which owlctl hands over another program's work and results. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/jobs/queue.h"
#include "daemon/primenet/primenet.h"

void import_serve(struct server *server, struct queue *queue, struct primenet *primenet);
