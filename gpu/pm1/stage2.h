/* stage2.h: stage 2 of P-1, from a verified state on the host to the end of its range.
 * It picks a method, finds the memory, and starts again from that state after any fault. */
#pragma once

#include "gpu/checked/guard.h"
#include "gpu/pm1/scan.h"

/* Below this exponent P-1 may well find every factor at once, and zero is then the true product. */
enum { STAGE2_ZERO_IS_TRUE_BELOW = 1000 };

struct stage2 {
    /* The verified state, which the caller sets before it starts, and saves. */
    struct prime_range range;
    mpz_t product;
    uint64_t done;
    struct stage2_facts facts; /* of the latest scan */

    /* Private. */
    struct guard *guard;
    mpz_srcptr y;
    struct costs costs, planned_with; /* the second are those of the scan's ring, once it is open */
    struct scan scan;                 /* its state is NULL while there is no scan */
    bool has_failed_before;           /* with an error, since the verified state last moved */
    uint64_t began_at, timed_from;    /* positions: before the set-up, and after its first terms */
    double setup_seconds, scan_seconds; /* spent */
};

void stage2_init(struct stage2 *stage2, struct guard *guard);

/* It closes the guard's ring. */
void stage2_clear(struct stage2 *stage2);

/* y is the result of stage 1, and must stay. The guard's ring is closed and opened at need. */
void stage2_start(struct stage2 *stage2, const mpz_t y, const struct costs *costs);

/* Works for about `seconds`. Returns 1 once the whole range is verified, 0 or -1. */
int stage2_advance(struct stage2 *stage2, double seconds, struct error *err);

/* Brings the verified state up to the present, or goes back to it. */
int stage2_check(struct stage2 *stage2, struct error *err);

/* Frees the device's memory. Unverified work is lost. */
void stage2_release(struct stage2 *stage2);

bool stage2_is_set_up(const struct stage2 *stage2);

/* How far it has come, and how much of that a stop would keep. */
double stage2_fraction(const struct stage2 *stage2);
double stage2_fraction_saved(const struct stage2 *stage2);

/* From the speed so far, or the costs until there is one: what is left, and the whole range. */
double stage2_seconds_left(const struct stage2 *stage2);
double stage2_seconds_in_all(const struct stage2 *stage2);
