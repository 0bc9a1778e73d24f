#include "gpu/tf/tester.h"

#include <stdlib.h>

extern const char tf_layout_cl[], tf_sieve_cl[], tf_search_cl[];
extern const char tf_limbs_cl[], tf_montgomery_cl[], tf_bipartite_cl[];
extern const char tf_fp64_cl[], tf_mixed_cl[], tf_pair_cl[];

#define SOURCES(...) .sources = {tf_layout_cl, tf_sieve_cl, __VA_ARGS__, tf_search_cl}

const struct tf_tester tf_testers[TF_TESTERS] = {
    [TF_MONTGOMERY] = {"integer", TRANSFORM_INTEGER, 1, 87, 3, .limbs = 3,
                       .montgomery_bits = 3 * TF_LIMB_BITS, SOURCES(tf_limbs_cl, tf_montgomery_cl)},
    [TF_WIDE_MONTGOMERY] = {"wide integer", TRANSFORM_INTEGER, 88, TF_MAX_BITS, 3, .limbs = 4,
                            .montgomery_bits = 4 * TF_LIMB_BITS,
                            SOURCES(tf_limbs_cl, tf_montgomery_cl)},
    [TF_BIPARTITE] = {"bipartite integer", TRANSFORM_INTEGER, 64, 79, 97, .limbs = 3,
                      .montgomery_bits = 2 * TF_LIMB_BITS, .start_shift = 3 * TF_LIMB_BITS,
                      SOURCES(tf_limbs_cl, tf_bipartite_cl)},
    [TF_MIXED_FP64] = {"mixed FP64", TRANSFORM_FP64, 48, 80, 163, .start_excess = 81,
                       SOURCES(tf_fp64_cl, tf_mixed_cl)},
    [TF_PURE_FP64] = {"pure FP64", TRANSFORM_FP64, 48, 90, 97, .start_excess = -1,
                      SOURCES(tf_fp64_cl, tf_pair_cl)},
};

bool tf_tester_serves(const struct tf_tester *tester, const struct device_info *device,
                      const struct tf_range *range)
{
    if (tester->arithmetic == TRANSFORM_FP64 && !device->has_fp64)
        return false;
    return tester->min_bits <= range->bits && range->bits <= tester->max_bits &&
           range->exponent >= tester->min_exponent;
}

/* With x = R 2^e, a step doubles e, or doubles it and adds 1. So e goes through the leading bits of
 * `goal`, from the most that are no larger in size than `reach`. */
static struct tf_powering powering_to(int64_t goal, int64_t reach)
{
    unsigned steps = 1;
    while (llabs(goal >> steps) > reach)
        steps++;
    return (struct tf_powering){goal >> steps, steps, goal & ((1u << steps) - 1)};
}

struct tf_powering tf_tester_powering(const struct tf_tester *tester, const struct tf_range *range)
{
    const int64_t p = (int64_t)range->exponent;
    if (tester->arithmetic == TRANSFORM_FP64)
        return powering_to(p, (int)range->bits + tester->start_excess);

    /* R 2^e is 2^-p for this goal, and the first power for start = e + reach. */
    const unsigned reach = tester->montgomery_bits + tester->start_shift;
    struct tf_powering powering = powering_to(-(p + tester->montgomery_bits), reach);
    powering.start += reach;
    return powering;
}
