/* guard.h: a job's ring, and what is done when its arithmetic goes wrong.
 *
 * The job checks its own work and tells the guard how each check went. The guard counts faults,
 * moves to a longer or plainer transform when that may help, and gives up on a device that keeps
 * failing. A `position` is any measure of progress that a rollback takes back, such as an
 * iteration. */
#pragma once

#include "gpu/kind/kind.h"

enum fault { FAULT_GERBICZ, FAULT_JACOBI, FAULT_ROUNDOFF, FAULT_ZERO, FAULT_MISMATCH };

/* Set the first three fields, and zero the rest. */
struct guard {
    struct device *device;
    uint64_t exponent;
    struct ring_options options;

    /* guard_pass and guard_fail may replace the ring, which frees all its registers. */
    struct ring *ring;
    unsigned ring_serial; /* counts the rings opened, from 1 */

    enum ring_health health; /* the worst since the last pass or failure */
    struct error_counts errors;

    unsigned failures;       /* in a row */
    uint64_t inexact_before; /* round-off went wrong before this position; 0 once that is passed */
    uint64_t proven_length;  /* the min_length to remember */
    bool proven_plain, at_longest;
};

/* The error counts and the choice of transform, to and from a checkpoint's fields.
 * Load them before the ring is opened. */
void guard_save(const struct guard *guard, json_t *fields);
void guard_load(struct guard *guard, const json_t *fields);

/* Does nothing if the ring is open. */
int guard_open(struct guard *guard, struct error *err);
void guard_close(struct guard *guard);

/* ring_wait, noting the outcome in `health`. No check passes while that is RING_INEXACT. */
int guard_wait(struct guard *guard, struct error *err);

/* True if the next guard_pass will move to a longer transform. */
bool guard_is_strained(const struct guard *guard);

/* The work up to `position` is verified, and is safe on the host. */
int guard_pass(struct guard *guard, uint64_t position, struct error *err);

/* A check at `position` failed, and the caller will go back to verified work. The fault counts as
 * round-off if the ring was inexact. Fails with ERROR_DEVICE after too many in a row. */
int guard_fail(struct guard *guard, enum fault fault, uint64_t position, struct error *err);

/* The most squarings from one check to the next: after a failure that lost so many, and after each
 * pass from then on. A stride of 0, for no limit, stays 0. */
uint64_t guard_gap_after(uint64_t lost);
uint64_t guard_gap_grown(uint64_t stride);
