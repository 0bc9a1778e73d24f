/* correlate.h: multiplicand_correlate on a device, as launches of kernels/correlate.cl.
 * OpenCL 1.2 can name buffers only as arguments, so a launch takes as many as those allow. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

enum { CORRELATE_THREADS = 3 * CORRELATE_BATCH, CORRELATE_MAX_TERMS = 40 };
enum { CORRELATE_MAX_BUFFERS = 2 * (CORRELATE_MAX_TERMS + CORRELATE_BATCH) - 1 };

/* Writes the kernel, which must follow the source of the column sweep. */
void correlate_write(FILE *out, const struct device_info *device, const struct shape *shape);

int correlate_run(struct sweeps *sweeps, const struct device_info *device,
                  struct multiplicand *const *sums, size_t count, struct multiplicand *const *a,
                  size_t terms, struct multiplicand *const *b, struct error *err);
