/* summary.h: how the client is getting on, for the operator. */
#pragma once

#include "daemon/primenet/client.h"

/* The first lane whose last step failed, or NULL. */
const struct lane *summary_troubled_lane(const struct primenet *client);

/* The "primenet" object of a status reply. */
json_t *summary_to_json(const struct primenet *client);
