/* stage1.h: stage 1 on the job's own ring, a leg at a time.
 *
 * A leg takes y from the stage 1 of one bound to that of a higher one. The leg from 0 raises 3,
 * which costs a squaring a bit. Any other squares y, and a ride on those squarings collects its
 * power, under the same checks as on a PRP test. */
#pragma once

#include "gpu/pm1/state.h"

/* Plans the leg from this bound, whose y is the chain's verified value. */
void stage1_plan_leg(struct pm1 *job, uint64_t from);

/* Goes on with the job's leg from its verified state, on its own chain or by its ride on a test.
 * A long leg's exponent is left in the making, so that a stop does not wait for it. */
int stage1_start(struct pm1 *job, struct error *err);

/* In place of a step while `leg.making` is set: waits a moment, or takes the exponent. */
int stage1_await_exponent(struct pm1 *job, struct error *err);

/* Works for a step. Returns 1 once the chain's verified value is the y of B1, or 0 or -1. */
int stage1_advance(struct pm1 *job, struct error *err);
