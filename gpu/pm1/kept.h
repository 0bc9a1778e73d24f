/* kept.h: what a job takes from the shelf, and what it leaves there.
 * A job can do without either, so a failure is only logged. */
#pragma once

#include "gpu/pm1/state.h"

/* If the shelf spares some of the work to these bounds, puts that in the job's verified state, and
 * changes the bounds to say so. */
void kept_take(struct pm1 *job, struct bounds *bounds);

/* Leaves stage 1, which is complete, with as much of stage 2 as is verified. */
void kept_leave(struct pm1 *job);
