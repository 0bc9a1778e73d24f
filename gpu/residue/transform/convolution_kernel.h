/* convolution_kernel.h: builds kernels/convolve.cl. One build serves a field and a first radix, at
 * every length and in every ring. */
#pragma once

#include "gpu/residue/transform/convolution_plan.h"
#include "gpu/residue/transform/convolver.h"

/* `extended` says whether the kernel runs on the extended launcher, which then brings its tile. */
struct convolution_means convolution_means(const struct device_info *device,
                                           const struct spectrum *spectrum, bool extended);

/* The most that a thread should have. */
unsigned convolution_registers(const struct device_info *device);

/* The caller frees it. */
char *convolution_source(const struct device_info *device, const struct spectrum *spectrum,
                         bool extended, const struct radices *radices);
