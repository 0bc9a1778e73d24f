/* sync.h: the request that has the PrimeNet client talk to the server now. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/primenet/primenet.h"

void sync_serve(struct server *server, struct primenet *client);
