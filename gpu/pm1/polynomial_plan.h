/* polynomial_plan.h: the stride and the window of stage 2 by a polynomial, from memory and costs.
 * These are the `plan` and the `seconds` of its method. */
#pragma once

#include "gpu/pm1/scan.h"

double polynomial_plan(struct scheme *scheme, const struct costs *costs,
                       const struct prime_range *range, uint64_t from);

double polynomial_seconds(const struct scheme *scheme, const struct costs *costs,
                          const struct prime_range *range, uint64_t from, uint64_t to);
