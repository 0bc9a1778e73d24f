/* discover.h: the OpenCL devices of this machine. Calls may block in a driver. */
#pragma once

#include <CL/cl.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

enum { UUID_BYTES = 16, UUID_TEXT = 40 };

/* A plain value: it may be copied. */
struct device_info {
    cl_device_id id;
    char name[128], driver[128];
    char uuid[UUID_TEXT], pci[16]; /* empty where the driver does not tell */
    bool is_gpu, has_fp64;
    bool shares_memory;         /* with the host, as a CPU or an integrated GPU does */
    unsigned nvidia_capability; /* 90 for compute capability 9.0; 0 for other vendors */
    unsigned compute_units, clock_mhz;
    size_t max_group_size;
    uint64_t memory, max_allocation, cache, local_memory; /* in bytes */
};

/* Lists every device, GPUs first and by PCI address. The caller frees the list.
 * A machine without OpenCL has none, which is no error. */
struct device_info *devices_discover(size_t *count);

void uuid_spell(char text[UUID_TEXT], const unsigned char bytes[UUID_BYTES]);
