/* polynomial_plan.h: the stride and the window of stage 2 by a polynomial, from memory and costs.
 * These are the `plan` and the `seconds` of its method. */
#pragma once

#include "gpu/pm1/scan.h"

double polynomial_plan(struct scheme *scheme, const struct costs *costs,
                       const struct prime_range *range, uint64_t from);

/* What one value is expected to take in each of its three steps. */
struct value_seconds {
    double walk, convolve, absorb;
};

struct value_seconds polynomial_value_seconds(const struct scheme *scheme,
                                              const struct costs *costs);

double polynomial_seconds(const struct scheme *scheme, const struct costs *costs,
                          const struct prime_range *range, uint64_t from, uint64_t to);
