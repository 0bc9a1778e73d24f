/* results.h: the request that lists result lines. */
#pragma once

#include "daemon/control/filter.h"
#include "daemon/control/server.h"

void results_serve(struct server *server, struct lookback *lookback);
