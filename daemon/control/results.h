/* results.h: the request that lists result lines. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/history/history.h"

void results_serve(struct server *server, struct history *history);
