/* leave.h: the request that retires a node. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/schedule/orders.h"

void leave_serve(struct server *server, struct orders *orders);
