/* tester.h: the kinds of arithmetic that test a candidate, each built into a search kernel. */
#pragma once

#include "gpu/residue/residue.h"
#include "gpu/tf/layout.h"
#include "gpu/tf/range.h"

struct tf_tester {
    const char *name;
    enum transform_choice arithmetic;
    unsigned min_bits, max_bits; /* the levels that it serves, by their upper bound */
    uint64_t min_exponent;

    /* An FP64 tester finds 2^p, from a first power of at most 2^(bits + start_excess). */
    int start_excess;
    /* An integer tester finds 2^-p. Its squarings divide by R = 2^montgomery_bits, and its first
     * power is 2^(start - start_shift). */
    unsigned limbs, montgomery_bits, start_shift;

    const char *sources[6]; /* of its search kernel, which is last before the NULL */
};

/* Where they are not timed, the first that serves a range is used. */
enum { TF_MONTGOMERY, TF_WIDE_MONTGOMERY, TF_BIPARTITE, TF_MIXED_FP64, TF_PURE_FP64, TF_TESTERS };

extern const struct tf_tester tf_testers[TF_TESTERS];

bool tf_tester_serves(const struct tf_tester *tester, const struct device_info *device,
                      const struct tf_range *range);

struct tf_powering tf_tester_powering(const struct tf_tester *tester, const struct tf_range *range);
