/* guard.h: a job's ring, and what is done when its arithmetic goes wrong.
 *
 * The job checks its own work and tells the guard how each check went. The guard counts faults,
 * moves to a longer or plainer transform when that may help, and gives up on a device that keeps
 * failing. `reached` is any measure of progress that a rollback takes back, such as an
 * iteration. */
#pragma once

#include "gpu/kind/kind.h"

enum fault {
    FAULT_GERBICZ,
    FAULT_JACOBI,
    FAULT_ROUNDOFF,
    FAULT_ZERO,
    FAULT_MISMATCH,
    FAULT_MEMORY,
    FAULT_OFF_CURVE,
};

/* What a job has learnt to ask of its ring. */
struct remedies {
    uint64_t min_length;
    char field[16]; /* the arithmetic in which that length counts; empty for any */
    bool plain;
};

/* Set the first three fields, and zero the rest. */
struct guard {
    struct device *device;
    uint64_t exponent;
    struct ring_options options;

    struct ring *ring; /* guard_pass and guard_fail may replace it, which frees all its registers */
    uint64_t length;   /* of that ring, or of the last one */
    struct error_counts errors;
    unsigned failures; /* in a row */

    /* Private. */
    enum ring_health health; /* the worst of this ring */
    uint64_t inexact_before; /* round-off went wrong before this was reached; 0 once it is passed */
    struct remedies tried, kept; /* the second once a check has passed with them */
    bool at_longest;
    struct residue ***held;
    size_t held_count;
};

/* The error counts and the remedies, to and from a checkpoint's fields.
 * Load them before the ring is opened. */
void guard_save(const struct guard *guard, json_t *fields);
void guard_load(struct guard *guard, const json_t *fields);

/* Does nothing if the ring is open. */
int guard_open(struct guard *guard, struct error *err);
void guard_close(struct guard *guard);

/* Makes *x a new register, unless it is one already. It becomes NULL again when it is released or
 * its ring is closed, so NULL tells the holder that the ring was replaced. Release it before *x
 * itself goes, unless the ring closes first. */
int guard_hold(struct guard *guard, struct residue **x, struct error *err);
void guard_release(struct guard *guard, struct residue **x);

/* residue_get, for a value that neither an identity nor a guarded ring will check. It makes the
 * ring suspect if the value changed on its way. */
int guard_read_twice(struct guard *guard, mpz_t value, const struct residue *x, struct error *err);

/* ring_wait, noting the ring's health. */
int guard_wait(struct guard *guard, struct error *err);

/* True once the ring has been found inexact or corrupt. No check may pass before a guard_fail. */
bool guard_is_suspect(const struct guard *guard);

/* True if the next guard_pass will move to a longer transform. */
bool guard_is_strained(const struct guard *guard);

/* The work has come to `reached` with no fault seen, though a check may yet fail. */
void guard_reach(struct guard *guard, uint64_t reached);

/* The work up to `reached` is verified, and is safe on the host. */
int guard_pass(struct guard *guard, uint64_t reached, struct error *err);

/* A check at `reached` failed, and the caller will go back to verified work, on a new ring. If the
 * ring was suspect, that is counted in place of `fault`. Fails with ERROR_DEVICE after too many in
 * a row. */
int guard_fail(struct guard *guard, enum fault fault, uint64_t reached, struct error *err);

/* The bytes to plan for, after a plan for so many was refused by a device that `had` so many. */
uint64_t guard_less_memory(const struct guard *guard, uint64_t planned, uint64_t had);

/* The most squarings from one check to the next: after a failure that lost so many, and after each
 * pass from then on. A gap of 0, for no limit, stays 0. */
uint64_t guard_gap_after(uint64_t lost);
uint64_t guard_gap_grown(uint64_t gap);
