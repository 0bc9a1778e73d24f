/* timing.h: how long a shape's kernels take on a device. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

/* The seconds that a squaring takes, among as many as the shape has members, over a few hundredths
 * of a second; or -1. */
double timing_of_squaring(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err);

/* The same in a convoy of so many tests, with the waits between its hauls. */
double timing_of_convoy(struct device *device, const struct shape *shape, size_t tests,
                        uint64_t exponent, struct error *err);

/* An object with the microseconds that each kernel takes alone, by name, and a squaring. */
json_t *timing_of_kernels(struct device *device, const struct shape *shape, uint64_t exponent,
                          struct error *err);
