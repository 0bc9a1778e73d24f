/* remove.h: the request that ends jobs before their work is done. */
#pragma once

#include "daemon/cards/cards.h"
#include "daemon/control/server.h"

void remove_serve(struct server *server, struct cards *cards);

/* Returns whether these waiting jobs may be ended: if that discards much work, only with the
 * request's "force". Otherwise it has answered. */
bool remove_is_allowed(struct request *request, const struct cards *cards,
                       const struct id_list *ids);
