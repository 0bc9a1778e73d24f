/* tuner.h: finds a device's fastest shape for an exponent, while the device works with a guess. */
#pragma once

#include "gpu/residue/transform/plan.h"
#include "gpu/residue/transform/sweeps.h"

struct tuner;

struct tuner *tuner_new(struct device *device, uint64_t exponent,
                        const struct ring_options *options);

/* It waits for the kernels that it is building. */
void tuner_free(struct tuner *tuner);

/* Opens the first of these that gives a known answer: the shape that the options name, the winner
 * of an earlier tuning, the best guess, and plainer guesses. */
struct sweeps *tuner_start(struct tuner *tuner, struct error *err);

/* Whether candidates are being built and timed. */
bool tuner_is_busy(const struct tuner *tuner);

/* Times one more candidate if its kernels are built, for which the device must be idle. With `wait`
 * it goes through them all. Returns the winner, just once, if that is not what the tuner started
 * with; otherwise NULL. */
const struct shape *tuner_step(struct tuner *tuner, bool wait);
