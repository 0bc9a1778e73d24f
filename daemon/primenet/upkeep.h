/* upkeep.h: keeping PrimeNet informed of the assignments that we hold. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_check_in, step_give_back;
