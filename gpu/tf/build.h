/* build.h: trial factoring's kernels, cut to fit a device. */
#pragma once

#include "gpu/device/launcher.h"
#include "gpu/tf/tester.h"

/* Threads in a group, and the positions that a group sieves and tests. */
unsigned tf_group_size(const struct device_info *device);
unsigned tf_tile_bits(const struct device_info *device);

/* The kernel for every range that the tester serves or, given one, unrolled for its exponent. */
struct kernel *tf_build_search(struct launcher *launcher, const struct tf_tester *tester,
                               const struct tf_range *only, struct error *err);

struct kernel *tf_build_prepare(struct launcher *launcher, struct error *err);
