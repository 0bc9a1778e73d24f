#include "gpu/device/platforms.h"

#include <dlfcn.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>

typedef cl_int platform_lister(cl_uint room, cl_platform_id *platforms, cl_uint *count);

struct list {
    cl_platform_id platforms[MAX_PLATFORMS];
    size_t count;
};

/* Two vendor files may name one library. */
static void add_once(struct list *list, cl_platform_id platform)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->platforms[i] == platform)
            return;
    if (list->count < MAX_PLATFORMS)
        list->platforms[list->count++] = platform;
}

static void add_all(struct list *list, platform_lister *lister)
{
    cl_platform_id found[MAX_PLATFORMS];
    cl_uint count = 0;
    if (!lister || lister(MAX_PLATFORMS, found, &count) != CL_SUCCESS)
        return;
    for (size_t i = 0; i < MIN(count, MAX_PLATFORMS); i++)
        add_once(list, found[i]);
}

/* A container is given NVIDIA's library, but seldom the vendor file that names it to the loader.
 * This opens it as the loader would (cl_khr_icd). The loader still passes on all later calls, as
 * each object of a driver points to that driver's functions. The library stays loaded for good. */
static platform_lister *nvidias_lister(void)
{
    void *library = dlopen("libnvidia-opencl.so.1", RTLD_NOW);
    if (!library)
        return NULL;
    void *(*find)(const char *name) =
        (__typeof__(find))dlsym(library, "clGetExtensionFunctionAddress");
    if (!find)
        return NULL;
    return (platform_lister *)find("clIcdGetPlatformIDsKHR");
}

bool platforms_are_picked(void)
{
    const char *vendors = getenv("OCL_ICD_VENDORS");
    return vendors && *vendors;
}

static bool is_a_makers(cl_platform_id platform)
{
    char vendor[256] = "";
    clGetPlatformInfo(platform, CL_PLATFORM_VENDOR, sizeof vendor, vendor, NULL);
    return fnmatch("@(NVIDIA|Advanced Micro Devices|Intel)*", vendor, FNM_EXTMATCH) == 0;
}

size_t platforms_list(cl_platform_id platforms[MAX_PLATFORMS])
{
    struct list found = {0};
    add_all(&found, clGetPlatformIDs);
    if (!platforms_are_picked())
        add_all(&found, nvidias_lister());

    size_t count = 0;
    for (size_t i = 0; i < found.count; i++)
        if (is_a_makers(found.platforms[i]))
            platforms[count++] = found.platforms[i];
    for (size_t i = 0; i < found.count; i++)
        if (!is_a_makers(found.platforms[i]))
            platforms[count++] = found.platforms[i];
    return count;
}
