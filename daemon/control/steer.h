/* steer.h: the requests that change when and where waiting jobs run. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/server.h"

void steer_serve(struct server *server, struct cards *cards);
