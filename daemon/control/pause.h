/* pause.h: the requests that free GPUs and take them back. */
#pragma once

#include "daemon/control/stop.h"
#include "daemon/schedule/orders.h"

void pause_serve(struct server *server, struct orders *orders, struct stopping *stopping);
