/* tf1g.h: mersenne.ca's trial factoring above exponent 10^9. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_tf1g_submit, step_tf1g_release, step_tf1g_recover, step_tf1g_fetch;
