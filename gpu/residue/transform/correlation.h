/* correlation.h: the dimensions of kernels/correlate.cl.
 * OpenCL 1.2 can name buffers only as arguments, so a launch takes as many as those allow. */
#pragma once

#include <stdio.h>

#include "gpu/residue/transform/shape.h"

enum { CORRELATE_THREADS = 3 * CORRELATE_BATCH, CORRELATE_MAX_TERMS = 40 };
enum { CORRELATE_MAX_BUFFERS = 2 * (CORRELATE_MAX_TERMS + CORRELATE_BATCH) - 1 };

/* The terms of each sum that one launch takes. */
size_t correlation_terms(const struct device_info *device, const struct shape *shape);

/* The most that a thread should have. */
unsigned correlation_registers(const struct shape *shape);

/* Writes the kernel, which must follow the source of the column sweep. */
void correlation_write(FILE *out, const struct device_info *device, const struct shape *shape);
