/* tf1g_fetch.h: getting trial factoring above exponent 10^9 from mersenne.ca, and returning it.
 * Its jobs are short and have no ids, so they come in batches and go by their descriptions. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_tf1g_recover, step_tf1g_fetch, step_tf1g_discard, step_tf1g_release;
