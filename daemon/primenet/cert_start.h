/* cert_start.h: the start values of CERT jobs, which are held until they have one. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_cert_start;
