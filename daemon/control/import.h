/* import.h: the request with which owlctl hands over another program's work and results. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/primenet/primenet.h"

void import_serve(struct server *server, const struct scheduler *scheduler,
                  struct primenet *primenet);
