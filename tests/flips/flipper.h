/* flipper.h: stands between the work and a device's launchers, and flips one bit of its memory.
 *
 * An operation is a launch, a copy or a read. While they are counted, the program's clock goes by
 * them alone, so a job does the same ones each time, whatever else the machine is doing. */
#pragma once

#include "gpu/device/device.h"

/* Once, for the one device of the process. Its kernels are kept from then on. */
void flipper_attach(struct device *device);

/* Starts to count, and flips a bit before operation `at`, or none if that is 0. Half of the flips
 * go to a buffer which that operation uses, and half to any. They are drawn with lrand48. */
void flipper_start(uint64_t at);

/* Returns the number of operations. */
uint64_t flipper_stop(void);

/* Which bit was flipped since the start; empty if none. */
const char *flipper_describe(void);
