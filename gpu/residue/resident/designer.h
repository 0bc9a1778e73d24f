/* designer.h: chooses the design that should be fastest among those that are safe. */
#pragma once

#include "gpu/residue/resident/design.h"

/* A flipped bit shows as round-off in all the words of a residue. So that a few words surely show
 * it, a guarded ring has so many times less of its own, and counts it so many times over. */
enum { GUARDED_STRICTNESS = 2 };

/* False if none fits the device, or if the options name a shape of the sweeps'. */
bool designer_choose(struct design *design, const struct device_info *device, uint64_t exponent,
                     const struct ring_options *options);

/* Whether the carries of products of so many terms fit 32 bits. */
bool designer_has_narrow_carries(const struct design *design, uint64_t exponent, unsigned terms);
