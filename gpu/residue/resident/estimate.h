/* estimate.h: how fast a design should be. */
#pragma once

#include "gpu/device/discover.h"
#include "gpu/residue/resident/design.h"

/* The time of one member's product in a routine, in operations of a compute unit's lanes. */
double estimate_product(const struct design *design, const struct device_info *device);
