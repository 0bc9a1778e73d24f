#include "gpu/tf/tester.h"

#include <stdio.h>
#include <stdlib.h>

#include "gpu/device/program.h"

extern const char tf_layout_cl[], tf_sieve_cl[], tf_search_cl[];
extern const char tf_integer_cl[], tf_fp64_cl[], tf_mixed_cl[], tf_pair_cl[];

#define SOURCES(...) .sources = {tf_layout_cl, tf_sieve_cl, __VA_ARGS__, tf_search_cl}

const struct tf_tester tf_testers[TF_TESTERS] = {
    {"integer", TRANSFORM_INTEGER, 1, 87, 3, .montgomery_bits = 3 * TF_LIMB_BITS,
     SOURCES(tf_integer_cl)},
    {"wide integer", TRANSFORM_INTEGER, 88, TF_MAX_BITS, 3, .montgomery_bits = 4 * TF_LIMB_BITS,
     SOURCES(tf_integer_cl)},
    {"mixed FP64", TRANSFORM_FP64, 48, 80, 163, .start_excess = 81,
     SOURCES(tf_fp64_cl, tf_mixed_cl)},
    {"pure FP64", TRANSFORM_FP64, 48, 90, 97, .start_excess = -1, SOURCES(tf_fp64_cl, tf_pair_cl)},
};

bool tf_tester_serves(const struct tf_tester *tester, const struct device_info *device,
                      const struct tf_range *range)
{
    return (tester->arithmetic == TRANSFORM_INTEGER || device->has_fp64) &&
           tester->min_bits <= range->bits && range->bits <= tester->max_bits &&
           range->exponent >= tester->min_exponent;
}

/* With x = R / 2^u, a Montgomery squaring doubles u, and doubling x takes 1 from it. So -u climbs
 * through the leading bits of -(p + log2 R). */
struct tf_ladder tf_tester_ladder(const struct tf_tester *tester, const struct tf_range *range)
{
    const int64_t r = tester->montgomery_bits, p = (int64_t)range->exponent;
    const int64_t goal = r ? -(p + r) : p, reach = r ? r : (int)range->bits + tester->start_excess;
    unsigned steps = 1;
    while (llabs(goal >> steps) > reach)
        steps++;
    return (struct tf_ladder){r + (goal >> steps), steps, goal & ((1u << steps) - 1)};
}

unsigned tf_group_size(const struct device_info *device)
{
    return device->max_group_size >= 256 ? 256 : 64;
}

/* A group also needs 5 KiB for its lists. Hopper has room for four groups of 53 KiB, though its
 * driver reports 48. */
unsigned tf_tile_bits(const struct device_info *device)
{
    unsigned kib = device->family->unit_local_kib >= 228 ? 48
                   : device->local_memory >= 48 << 10    ? 32
                                                         : 16;
    return kib << 13;
}

cl_program tf_tester_build(const struct tf_tester *tester, struct device *device,
                           const struct tf_range *only, struct error *err)
{
    char options[256];
    int length =
        snprintf(options, sizeof options, "-DGROUP=%u -DTILE_WORDS=%u -DLIMBS=%u%s",
                 tf_group_size(&device->info), tf_tile_bits(&device->info) / 32,
                 tester->montgomery_bits / TF_LIMB_BITS, device->info.family->ptx ? " -DPTX" : "");
    if (only) {
        struct tf_ladder ladder = tf_tester_ladder(tester, only);
        snprintf(options + length, sizeof options - length, " -DSTEPS=%u -DDOUBLINGS=%uu",
                 ladder.steps, ladder.doublings);
    }
    return program_build(device, tester->sources, options, err);
}
