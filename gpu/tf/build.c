#include "gpu/tf/build.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/text.h"

extern const char tf_layout_cl[], tf_sieve_cl[], tf_prepare_cl[];

enum {
    FULL_GROUP = 256,
    ROOMY_UNIT_KIB = 200,
    LEAST_GROUP_KIB = 16,
    DRIVER_KIB = 1, /* that a driver may keep for each group */
};

unsigned tf_group_size(const struct device_info *device)
{
    return device->max_group_size >= FULL_GROUP ? FULL_GROUP : 64;
}

/* 48 are just enough. They let a fifth group onto NVIDIA's compute units, which pays only where
 * that leaves large tiles. */
static unsigned thread_registers(const struct family *family)
{
    return family->unit_local_kib >= ROOMY_UNIT_KIB ? 48 : 64;
}

/* Larger tiles sieve faster. They are as large as they can be while a compute unit still holds all
 * the groups that its registers allow. A group also needs its list of dense primes, which is a
 * sixteenth of its tile, and a few words. */
unsigned tf_tile_bits(const struct device_info *device)
{
    const struct family *family = device->family;
    const unsigned threads =
        MIN(family->unit_registers / thread_registers(family), family->unit_threads);
    const unsigned groups = threads / FULL_GROUP;
    unsigned kib = MAX(family->unit_local_kib / groups - DRIVER_KIB, LEAST_GROUP_KIB);
    kib = MIN(kib, device->local_memory >> 10);
    return (kib - kib / 16 - 1) << 13;
}

/* `sources` ends in NULL. */
static struct kernel *build(struct launcher *launcher, const char *definitions,
                            const char *const *sources, const char *name, struct error *err)
{
    const struct device_info *device = &launcher->device->info;
    const bool has_ptx = device->family->ptx >= PTX_ARITHMETIC;
    char *whole =
        memory_printf("#define GROUP %u\n#define TILE_WORDS %u\n%s%s", tf_group_size(device),
                      tf_tile_bits(device) / 32, has_ptx ? "#define PTX\n" : "", definitions);
    for (; *sources; sources++) {
        char *longer = memory_printf("%s%s", whole, *sources);
        free(whole);
        whole = longer;
    }
    struct kernel *kernel =
        launcher->build(launcher, whole, name, thread_registers(device->family), err);
    free(whole);
    return kernel;
}

struct kernel *tf_build_search(struct launcher *launcher, const struct tf_tester *tester,
                               const struct tf_range *only, struct error *err)
{
    struct text unrolling = {""};
    if (only) {
        const struct tf_powering powering = tf_tester_powering(tester, only);
        unrolling = text_printf("#define START %uu\n#define STEPS %u\n#define DOUBLINGS %uu\n",
                                powering.start, powering.steps, powering.doublings);
    }
    char *definitions = memory_printf("#define LIMBS %u\n%s", tester->limbs, unrolling.chars);
    struct kernel *kernel = build(launcher, definitions, tester->sources, "search", err);
    free(definitions);
    return kernel;
}

struct kernel *tf_build_prepare(struct launcher *launcher, struct error *err)
{
    const char *const sources[] = {tf_layout_cl, tf_sieve_cl, tf_prepare_cl, NULL};
    return build(launcher, "", sources, "prepare_primes", err);
}
