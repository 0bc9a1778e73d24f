/* selftest.h: trial factoring against known answers. */
#pragma once

#include "gpu/tf/search.h"

/* Searches the candidates around a prime factor of 2^exponent - 1, whose k lie within `reach` of
 * its own. Fails with ERROR_DEVICE unless the factor comes out. */
int tf_find_known(struct tf_search *search, const struct tf_method *method, uint64_t exponent,
                  uint128_t factor, uint64_t reach, struct error *err);

/* Each tester of this arithmetic must find known factors, from its least size to its greatest. */
int tf_selftest(struct device *device, enum transform_choice arithmetic, struct error *err);
