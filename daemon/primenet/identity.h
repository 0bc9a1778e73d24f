/* identity.h: the computer's identity, and the little else that the client must remember, on the
 * disk. */
#pragma once

#include "daemon/primenet/client.h"

void identity_renew(struct identity *identity);
void identity_spend_id(struct identity *identity, const char *id);

/* Begins to load or save the identity, if either is due, and returns whether it did. */
bool identity_sync(struct lane *lane);
