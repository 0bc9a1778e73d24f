/* probe.h: tries a shape out on a device. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

/* Opens the shape's sweeps, once they have given a known answer. */
struct sweeps *probe_open(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err);

/* The seconds that a squaring takes, over a few hundredths of a second; or -1. */
double probe_time(struct device *device, const struct shape *shape, uint64_t exponent,
                  struct error *err);

/* An object with the microseconds that each kernel takes alone, by name, and a squaring. */
json_t *probe_kernels(struct device *device, const struct shape *shape, uint64_t exponent,
                      struct error *err);
