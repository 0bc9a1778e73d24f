/* pm1.h: P-1 factoring, as a job of its own and before a test of primality. */
#pragma once

#include "gpu/pm1/ride.h"

/* The last two run P-1 and then, unless that finds a factor, the test. */
extern const struct work_kind pm1_kind, pm1_then_prp_kind, pm1_then_ll_kind;

/* pm1_kind also opens a PRP or LL line, in the test's own folder. It then has no result if P-1
 * would save no time, and it is WORK_WAITING while stage 1 rides on the test. */

/* What the PRP test must carry, or NULL. */
struct ride *pm1_ride(const void *job);

/* The size of the job in squarings, and the time of one on this device. */
double pm1_work(const void *job);
double pm1_squaring_seconds(const void *job);
