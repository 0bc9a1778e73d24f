/* survey.h: facts and timings about the transforms, for `owld bench`. */
#pragma once

#include "gpu/residue/residue.h"

/* An array with an object for each length that the device can run, of the transforms that `choice`
 * allows: "transform", "length", "min_exponent", "max_exponent", and the "shape" guessed for it. */
json_t *survey_lengths(const struct device_info *device, enum transform_choice choice);

/* Times each kernel that a ring would use. Returns an object with the "shape", and "microseconds",
 * an object with a number for each kernel. */
json_t *survey_kernels(struct device *device, uint64_t exponent, const struct ring_options *options,
                       struct error *err);

/* Returns 0 if `name` is a shape, and one for this exponent unless that is 0; or says why not. */
int survey_check_shape(const char *name, uint64_t exponent, struct error *err);
