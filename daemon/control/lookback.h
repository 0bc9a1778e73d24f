/* lookback.h: the requests "history", for past work and its totals, and "show", for one job. */
#pragma once

#include "daemon/control/filter.h"
#include "daemon/control/server.h"

void lookback_serve(struct server *server, struct lookback *lookback);
