/* export.h: the request with which owlctl takes a job away, to be imported elsewhere. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/server.h"
#include "daemon/primenet/primenet.h"

void export_serve(struct server *server, struct cards *cards, struct primenet *primenet);
