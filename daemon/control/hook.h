/* hook.h: the request that tries the hook out, in the daemon's own surroundings. */
#pragma once

#include "daemon/control/server.h"
#include "daemon/report/hooks.h"

void hook_serve(struct server *server, struct hooks *hooks);
