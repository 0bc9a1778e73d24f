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
    /* Its ladder may start at 2^(bits + start_excess) or, with R = 2^montgomery_bits, leads to
     * 2^-p instead of 2^p. */
    int start_excess;
    unsigned montgomery_bits;
    const char *sources[7];
};

enum { TF_TESTERS = 4 };

/* The integer ones come first. */
extern const struct tf_tester tf_testers[TF_TESTERS];

bool tf_tester_serves(const struct tf_tester *tester, const struct device_info *device,
                      const struct tf_range *range);

struct tf_ladder tf_tester_ladder(const struct tf_tester *tester, const struct tf_range *range);

/* Work items in a group, and the positions that a group sieves and tests. */
unsigned tf_group_size(const struct device_info *device);
unsigned tf_tile_bits(const struct device_info *device);

/* The program for every range that the tester serves or, given one, unrolled for its ladder. */
cl_program tf_tester_build(const struct tf_tester *tester, struct device *device,
                           const struct tf_range *only, struct error *err);
