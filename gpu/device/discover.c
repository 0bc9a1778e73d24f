#include "gpu/device/discover.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/device/cuda/cuda.h"
#include "gpu/device/platforms.h"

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
enum { MAX_DEVICES = 256 };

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
    for (size_t i = 0; i < UUID_BYTES; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *text++ = '-';
        text += snprintf(text, 3, "%02x", bytes[i]);
    }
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
        address[1] = amd.bus;
        address[2] = amd.device;
        address[3] = amd.function;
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

/* The driver names the latest version of the language that it has all of, as "OpenCL C 2.0". */
static bool has_opencl_c_2(cl_device_id id)
{
    char version[64] = "";
    query_text(id, CL_DEVICE_OPENCL_C_VERSION, version, sizeof version);
    return fnmatch("OpenCL C [2-9].*", version, 0) == 0;
}

static bool describe(struct device_info *info)
{
    cl_device_id id = info->id;
    cl_device_type type = 0;
    if (!QUERY(id, CL_DEVICE_TYPE, type) || !QUERY(id, CL_DEVICE_VENDOR_ID, info->maker) ||
        !QUERY(id, CL_DEVICE_MAX_COMPUTE_UNITS, info->compute_units) ||
        !QUERY(id, CL_DEVICE_MAX_CLOCK_FREQUENCY, info->clock_mhz) ||
        !QUERY(id, CL_DEVICE_MAX_WORK_GROUP_SIZE, info->max_group_size) ||
        !QUERY(id, CL_DEVICE_MAX_PARAMETER_SIZE, info->max_arguments) ||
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
    info->has_scoped_atomics = has_opencl_c_2(id);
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
    if (a->is_gpu != b->is_gpu)
        return a->is_gpu;
    return strcmp(a->pci, b->pci) < 0;
}

/* Such as "c1:00.0". The domain is left out, as AMD's driver does not tell it. */
static const char *place_on_bus(const struct device_info *info)
{
    return strchr(info->pci, ':') + 1;
}

/* Whether two platforms show one card. An older Mesa tells no address, so its cards count as those
 * of the same maker that another platform has. */
static bool is_same_card(const struct device_info *a, const struct device_info *b)
{
    if (!a->is_gpu || !b->is_gpu || a->maker != b->maker)
        return false;
    if (!*a->pci || !*b->pci)
        return true;
    return strcmp(place_on_bus(a), place_on_bus(b)) == 0;
}

/* Within a platform, the partitions of a card share its address and are still devices of their own.
 */
static bool is_listed(const struct device_info *info, const struct device_info *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (list[i].platform != info->platform && is_same_card(&list[i], info))
            return true;
    return false;
}

/* Keeps the driver's order among devices that have no address. */
static void insert(const struct device_info *info, struct device_info *list, size_t *count)
{
    size_t at = *count;
    for (; at > 0 && comes_before(info, &list[at - 1]); at--)
        list[at] = list[at - 1];
    list[at] = *info;
    *count += 1;
}

static void add_devices(cl_platform_id platform, struct device_info *list, size_t *count)
{
    cl_device_id ids[MAX_DEVICES];
    cl_uint found = 0;
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, MAX_DEVICES, ids, &found) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < MIN(found, MAX_DEVICES) && *count < MAX_DEVICES; i++) {
        struct device_info info = {.platform = platform, .id = ids[i]};
        if (describe(&info) && !is_listed(&info, list, *count))
            insert(&info, list, count);
    }
}

struct device_info *devices_discover(size_t *count)
{
    struct device_info *list = memory_new(MAX_DEVICES, sizeof *list);
    *count = 0;
    cl_platform_id platforms[MAX_PLATFORMS];
    const size_t platform_count = platforms_list(platforms);
    for (size_t i = 0; i < platform_count; i++)
        add_devices(platforms[i], list, count);
    return list;
}
