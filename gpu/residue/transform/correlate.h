/* correlate.h: multiplicand_correlate on a device, as launches of kernels/correlate.cl. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

int correlate_run(struct sweeps *sweeps, const struct device_info *device,
                  struct multiplicand *const *sums, size_t count, struct multiplicand *const *a,
                  size_t terms, struct multiplicand *const *b, struct error *err);
