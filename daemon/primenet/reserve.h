/* reserve.h: asking PrimeNet for the exponents that the operator has added. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_reserve;

/* Whether the server is about to say if the job's exponent is free. */
bool reserve_is_imminent(const struct primenet *client, const struct job *job);
