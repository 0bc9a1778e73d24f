/* convolution_kernel.h: builds kernels/convolve.cl. One build serves a field and a first radix, at
 * every length and in every ring. */
#pragma once

#include "gpu/residue/transform/convolution_plan.h"
#include "gpu/residue/transform/convolver.h"

/* A launch names so many allocations and stretches, within the 1 KB that any device allows. A
 * stretch of no allocation is zeros. */
enum { TASK_BUFFERS = 8, TASK_STRETCHES = 16, NO_BUFFER = TASK_BUFFERS };

/* `extended` says whether the kernel runs on the extended launcher, which then brings its tile. */
struct convolution_means convolution_means(const struct device_info *device,
                                           const struct spectrum *spectrum, bool extended);

/* The most that a thread should have. */
unsigned convolution_registers(const struct device_info *device);

/* The caller frees it. */
char *convolution_source(const struct device_info *device, const struct spectrum *spectrum,
                         bool extended, const struct radices *radices);
