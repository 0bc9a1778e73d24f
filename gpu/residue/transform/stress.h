/* stress.h: tries on the card itself what stamps rely on, as no document promises it.
 * kernels/overlap.cl says what that is. */
#pragma once

#include "gpu/residue/transform/sweeps.h"

/* Returns 0 if long runs of squarings give the same results overlapped as apart. That takes about
 * a second, unless this card has been tried before with the same driver and kernels. */
int stress_stamps(struct device *device, struct sweeps *sweeps, uint64_t exponent,
                  struct error *err);
