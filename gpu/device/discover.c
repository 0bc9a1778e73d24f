#include "gpu/device/discover.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/device/cuda/cuda.h"

/* Queries of cl_khr_device_uuid, cl_khr_pci_bus_info and the vendors' attribute extensions. */
enum {
    QUERY_UUID = 0x106A,
    QUERY_PCI = 0x410F,
    QUERY_NVIDIA_MAJOR = 0x4000,
    QUERY_NVIDIA_MINOR = 0x4001,
    QUERY_AMD_TOPOLOGY = 0x4037,
    QUERY_AMD_BOARD_NAME = 0x4038,
    QUERY_INTEL_ENGINES_IN_CORE = 0x4254,
};
enum { MAX_PLATFORMS = 16, MAX_DEVICES = 256 };

#define QUERY(id, what, value)                                                                     \
    (clGetDeviceInfo(id, what, sizeof(value), &(value), NULL) == CL_SUCCESS)

static void query_text(cl_device_id id, cl_device_info what, char *text, size_t size)
{
    char whole[1024] = "";
    if (QUERY(id, what, whole) && *whole)
        snprintf(text, size, "%s", whole);
}

void uuid_spell(char text[UUID_TEXT], const unsigned char bytes[UUID_BYTES])
{
    for (size_t i = 0; i < UUID_BYTES; i++)
        text +=
            snprintf(text, 4, i == 4 || i == 6 || i == 8 || i == 10 ? "-%02x" : "%02x", bytes[i]);
}

static void query_pci(struct device_info *info)
{
    cl_uint address[4] = {0}; /* domain, bus, device, function */
    struct {
        cl_uint type;
        cl_uchar unused[17], bus, device, function;
    } amd;
    if (!QUERY(info->id, QUERY_PCI, address)) {
        if (!QUERY(info->id, QUERY_AMD_TOPOLOGY, amd))
            return;
        address[1] = amd.bus, address[2] = amd.device, address[3] = amd.function;
    }
    snprintf(info->pci, sizeof info->pci, "%04x:%02x:%02x.%x", address[0], address[1], address[2],
             address[3]);
}

/* AMD's driver has the architecture for a name, as in "gfx906:sramecc+:xnack-". */
static void find_family(struct device_info *info)
{
    cl_uint major = 0, minor = 0;
    if (QUERY(info->id, QUERY_NVIDIA_MAJOR, major) && QUERY(info->id, QUERY_NVIDIA_MINOR, minor))
        snprintf(info->architecture, sizeof info->architecture, "sm_%u%u", major, minor);
    else if (strncmp(info->name, "gfx", 3) == 0)
        snprintf(info->architecture, sizeof info->architecture, "%.*s",
                 (int)strcspn(info->name, ":"), info->name);

    const char *model = *info->architecture ? info->architecture : info->name;
    info->family = info->is_gpu ? family_of_gpu(model) : family_of_cpus();
}

static bool describe(cl_device_id id, struct device_info *info)
{
    *info = (struct device_info){.id = id};
    cl_device_type type = 0;
    if (!QUERY(id, CL_DEVICE_TYPE, type) ||
        !QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units) ||
        !QUERY(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, info->clock_mhz) ||
        !QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, info->max_group_size) ||
        !QUERY(id, CL_DEVICE_GLOBAL_MEM_SIZE, info->memory) ||
        !QUERY(id, CL_DEVICE_MAX_MEM_ALLOC_SIZE, info->max_allocation) ||
        !QUERY(id, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE, info->cache) ||
        !QUERY(id, CL_DEVICE_LOCAL_MEM_SIZE, info->local_memory))
        return false;
    info->is_gpu = !(type & CL_DEVICE_TYPE_CPU);
    cl_bool unified = CL_FALSE;
    info->shares_memory =
        !info->is_gpu || (QUERY(id, CL_DEVICE_HOST_UNIFIED_MEMORY, unified) && unified);

    cl_device_fp_config fp64 = 0;
    info->has_fp64 = QUERY(id, CL_DEVICE_DOUBLE_FP_CONFIG, fp64) && fp64;
    size_t max_arguments = 0;
    info->max_arguments =
        QUERY(id, CL_DEVICE_MAX_PARAMETER_SIZE, max_arguments) ? max_arguments : 1024;
    /* Intel counts the vector engines, of which a group runs on several. */
    cl_uint engines = 0;
    if (QUERY(id, QUERY_INTEL_ENGINES_IN_CORE, engines) && engines > 0)
        info->compute_units = howmany(info->compute_units, engines);

    query_text(id, CL_DEVICE_NAME, info->name, sizeof info->name);
    find_family(info);
    query_text(id, QUERY_AMD_BOARD_NAME, info->name, sizeof info->name);
    query_text(id, CL_DRIVER_VERSION, info->driver, sizeof info->driver);
    unsigned char uuid[UUID_BYTES];
    if (QUERY(id, QUERY_UUID, uuid))
        uuid_spell(info->uuid, uuid);
    query_pci(info);
    if (!info->family->reports_cache)
        info->cache = 0;
    if (info->family->vendor == VENDOR_NVIDIA)
        cuda_describe(info);
    return true;
}

static bool comes_before(const struct device_info *a, const struct device_info *b)
{
    return a->is_gpu != b->is_gpu ? a->is_gpu : strcmp(a->pci, b->pci) < 0;
}

struct device_info *devices_discover(size_t *count)
{
    struct device_info *list = memory_new(MAX_DEVICES, sizeof *list);
    *count = 0;

    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return list;

    for (cl_uint i = 0; i < platform_count && i < MAX_PLATFORMS; i++) {
        cl_device_id ids[MAX_DEVICES];
        cl_uint found = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &found) !=
            CL_SUCCESS)
            continue;
        for (cl_uint j = 0; j < found && *count < MAX_DEVICES; j++) {
            struct device_info info;
            if (!describe(ids[j], &info))
                continue;
            /* Insertion keeps the driver's order among devices that have no address. */
            size_t at = (*count)++;
            for (; at > 0 && comes_before(&info, &list[at - 1]); at--)
                list[at] = list[at - 1];
            list[at] = info;
        }
    }
    return list;
}
