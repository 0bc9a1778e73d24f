/* program.h: OpenCL programs, compiled once and then found in memory or on the disk. */
#pragma once

#include <sys/uio.h>

#include "gpu/device/device.h"

/* The program made of `sources`, a list that ends in NULL. The caller releases it.
 * Any thread may call this, so a program can be built while the device works. */
cl_program program_build(struct device *device, const char *const *sources, const char *options,
                         struct error *err);

struct program_options {
    char text[128];
};

/* The compiler's options for this device, and for a thread of so many registers; 0 for no limit. */
struct program_options program_options(const struct device_info *info, unsigned registers);

/* Empty if the driver gives none. A zero byte follows it. The caller frees it. */
struct iovec program_binary(cl_program program);

struct program_cache *program_cache_new(void);
void program_cache_free(struct program_cache *cache);
