/* allowance.h: the device memory of an ECM job, and what is done when it is short.
 *
 * The stages shrink to the memory that they are given, down to one curve by the smallest plan. The
 * job's *limit* is what the setting and the card allow, and it plans for all of that until the
 * device refuses some. */
#pragma once

#include "gpu/ecm/state.h"

/* What to plan for. */
uint64_t allowance_memory(const struct ecm *job);

/* Fails with ERROR_MEMORY if the limit is too low for one curve on the ring that is open. With none
 * open it fails only if the limit is far too low, which spares the opening. */
int allowance_check(const struct ecm *job, struct error *err);

/* After an ERROR_MEMORY, while the ring is still open. Returns whether the job has a smaller way
 * to go on, for which it must open its stage again. If not, the error names the need. */
bool allowance_retreat(struct ecm *job, struct error *err);

/* Between crops. Some time after the last retreat, the job plans for its limit again. */
void allowance_review(struct ecm *job);
