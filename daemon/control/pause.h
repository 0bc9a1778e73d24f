/* pause.h: the requests that pause and resume GPUs. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/server.h"

void pause_serve(struct server *server, struct cards *cards);
