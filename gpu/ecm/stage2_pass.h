/* stage2_pass.h: one pass of stage 2, over several curves: the product of the differences of x
 * between every baby and every giant, with the checks that vouch for it. */
#pragma once

#include "gpu/ecm/stage2_plan.h"
#include "gpu/residue/batch.h"

struct pass;

/* The registers for any number of passes by that plan. ERROR_MEMORY leaves the ring usable.
 * Close it before its ring. Closing NULL does nothing. */
struct pass *pass_open(struct ring *ring, uint64_t exponent, const struct ecm_plan *plan,
                       struct error *err);
void pass_close(struct pass *pass);

/* Begins a pass on plan->sets curves, which will cover from `covered` to ecm_plan_reach. */
void pass_begin(struct pass *pass, const struct curve *curves, uint64_t covered);

/* Queues one step, as ecm_plan_part_at numbers them. */
void pass_step(struct pass *pass, size_t step);

/* After the last step. Returns 1 if the checks hold, with each curve's new product; or 0 or -1. */
int pass_read(struct pass *pass, mpz_t *products, struct error *err);
