/* steer.h: the requests that change when and where waiting jobs run. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/server.h"

void steer_serve(struct server *server, struct cards *cards);

/* The GPU that the request names, or NULL if it names none. Returns false, having answered, if no
 * such GPU is in use. */
bool steer_read_gpu(struct request *request, const struct cards *cards, const struct gpu **gpu);
