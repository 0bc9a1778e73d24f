/* designer.h: chooses the design that should be fastest among those that are safe. */
#pragma once

#include "gpu/residue/resident/design.h"

/* False if none fits the device, or if the options name a shape of the sweeps'. */
bool designer_choose(struct design *design, const struct device_info *device, uint64_t exponent,
                     const struct ring_options *options);

/* Whether the length's words are neither too large nor too small for products of so many terms. */
bool designer_is_safe(const struct field *field, unsigned length, uint64_t exponent,
                      unsigned terms);

/* Whether the carries of such products fit 32 bits. */
bool designer_has_narrow_carries(const struct design *design, uint64_t exponent, unsigned terms);

/* The time of one member's product, in a unit that serves only for comparing designs. */
double designer_cost(const struct design *design, const struct device_info *device);
