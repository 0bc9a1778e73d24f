/* discover.h: the OpenCL devices of this machine. Calls may block in a driver. */
#pragma once

#include <CL/cl.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "gpu/device/family.h"

enum { UUID_BYTES = 16, UUID_TEXT = 40 };

/* A plain value: it may be copied. */
struct device_info {
    cl_platform_id platform;
    cl_device_id id;
    uint32_t maker; /* its PCI vendor id */
    const struct family *family;
    char name[128], driver[128];
    char architecture[16];         /* such as sm_89 or gfx1100 */
    char uuid[UUID_TEXT], pci[16]; /* these three are empty where the driver does not tell */
    bool is_gpu, has_fp64;
    bool has_scoped_atomics; /* OpenCL C 2.0's. Its kernels then have SCOPED_ATOMICS defined. */
    bool shares_memory;      /* with the host, as a CPU or an integrated GPU does */
    unsigned compute_units, clock_mhz;
    size_t max_group_size;

    /* In bytes. */
    size_t max_arguments;
    uint64_t memory, max_allocation;
    uint64_t cache;                 /* the last level; 0 where no driver tells it */
    uint64_t local_memory;          /* the most that a kernel may declare */
    uint64_t extended_local_memory; /* the most for a group under the extended launcher, or 0 */
};

/* Lists the devices, GPUs first and by PCI address. A card that two drivers show is listed once,
 * under its maker's. The caller frees the list.
 * A machine without OpenCL has none, which is no error. */
struct device_info *devices_discover(size_t *count);

void uuid_spell(char text[UUID_TEXT], const unsigned char bytes[UUID_BYTES]);
