/* crop.h: a job's curves on the card, from their sigmas to the end of stage 2. */
#pragma once

#include "gpu/ecm/state.h"

/* Takes the next crop from the leftovers or draws it, if the job has none and wants more curves.
 * The first also settles how many that is. If the job `fills_card`, it is rounded up so that no
 * crop leaves the card part idle. */
int crop_sow(struct ecm *job, bool fills_card, struct error *err);

/* Works on the stage in hand for about so long. Returns 1 when it has ended, else 0 or -1. */
int crop_advance(struct ecm *job, double seconds, struct error *err);

/* Verifies what can be within seconds. */
int crop_check(struct ecm *job, struct error *err);

/* Takes the verified points on to stage 2, even if they have not reached B1, as in a benchmark. */
void crop_end_stage1(struct ecm *job);

/* Whether every curve is through both stages. */
bool crop_is_ripe(const struct ecm *job);
