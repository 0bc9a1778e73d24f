/* adopt.h: taking over the identity that another program had for this computer. */
#pragma once

#include "daemon/primenet/client.h"

/* See primenet_adopt_identity. */
void adopt_identity(struct primenet *client, const char *guid, const char *hardware_hash,
                    completion *done, void *data);
