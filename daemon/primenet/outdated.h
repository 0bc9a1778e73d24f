/* outdated.h: giving back the work that a GPU fetched under a preference that it no longer has. */
#pragma once

#include "daemon/primenet/client.h"

/* For each start-up or reload. What has begun, or is pinned, stays. */
void outdated_give_back(struct primenet *client);
