/* choose.h: which tester, how deep a sieve and how large a launch suit a device, by timing. */
#pragma once

#include "gpu/tf/search.h"

/* The method for what is left of a range. Where no tester of the arithmetic asked for serves it,
 * the integer one does. A range that takes only moments gets a fixed method, at no cost. The first
 * longer one on a new device or driver takes a few seconds, and uses `search` for the timing. */
int tf_choose(struct device *device, struct tf_search *search, const struct tf_range *range,
              struct tf_place from, enum transform_choice arithmetic, struct tf_method *method,
              struct error *err);

/* A method that suits any device, if not well. */
struct tf_method tf_plain_method(const struct device_info *device, const struct tf_tester *tester);
