/* probe.h: checks that a shape works on a device, before any real work relies on it. */
#pragma once

#include "gpu/residue/transform/depot.h"

/* Opens the shape's sweeps, once they have given a known answer. A shape with stamps must also have
 * passed stress.h on this card. */
struct sweeps *probe_open(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err);

/* Takes a seat for those sweeps' registers, once it has given a known answer too. */
struct seat *probe_take_seat(struct device *device, struct sweeps *sweeps, uint64_t exponent,
                             struct error *err);
