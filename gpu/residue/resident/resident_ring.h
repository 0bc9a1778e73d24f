/* resident_ring.h: batches of residues so small that one group transforms several whole. */
#pragma once

#include "gpu/residue/residue.h"

/* Returns NULL if such a ring does not serve these options, or if it does not work on the device,
 * which it logs. */
struct ring *resident_ring_open(struct device *device, uint64_t exponent,
                                const struct ring_options *options);
