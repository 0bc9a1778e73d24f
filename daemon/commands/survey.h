/* survey.h: what `owld bench --lengths` and `--kernels` print. */
#pragma once

#include "gpu/work.h"

void print_lengths(const struct device_info *device, enum transform_choice choice, bool json);
int print_kernels(const struct work_setup *setup, bool json, struct error *err);
