/* jobs.h: the request that lists the waiting jobs. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/server.h"

void jobs_serve(struct server *server, struct cards *cards);
