/* variant.h: all of a shape but its radices and groups: overlap, strands and the use of caches. */
#pragma once

#include "gpu/residue/transform/room.h"

/* Fills those in, for a shape that has its field, lines and outer radix. */
void variant_guess(const struct room *room, struct shape *shape);

/* The closest that the device can overlap the sweeps of this shape. */
enum overlap variant_overlap(const struct device_info *device, const struct shape *shape);

/* Turns the shape into its n-th variant. Returns 1 if it did, 0 if that variant does not apply to
 * this shape and device, and -1 once there are no more. */
int variant_next(struct shape *shape, const struct device_info *device, unsigned n);
