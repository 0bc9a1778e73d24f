/* fetch.h: asking PrimeNet for work of the kind that each GPU prefers. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_fetch;
