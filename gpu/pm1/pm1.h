/* pm1.h: P-1 factoring, as a job of its own and before a test of primality. */
#pragma once

#include "gpu/kind/kind.h"

extern const struct work_kind pm1_kind;

/* pm1_kind.open, for the line of a test, in the test's own folder. The job has no result if P-1
 * would save no time, and it is WORK_WAITING while stage 1 rides on the test. */
void *pm1_open_before_test(const struct work_setup *setup, bool may_ride, struct error *err);

/* What the PRP test must carry, or NULL. */
struct chain_rider *pm1_rider(const void *job);
bool pm1_is_riding(const void *job);

/* The size of the job in squarings, and the time of one on this device. */
double pm1_work(const void *job);
double pm1_squaring_seconds(const void *job);
