/* costs.h: what the operations of P-1 take on this device, and the memory that it may use. */
#pragma once

#include "gpu/checked/guard.h"

struct costs {
    /* In seconds. `term` is one product of multiplicand_correlate. */
    double square, multiply_by, difference, prepare, read, term;
    double new_ring; /* to move to another transform */

    uint64_t register_size, memory; /* in bytes */
    double growth;                  /* of time and size, in a ring with room for long sums */
};

/* Times the guard's ring for a fraction of a second. The ring may be closed afterwards. */
int costs_measure(struct costs *costs, struct guard *guard, const struct work_setup *setup,
                  struct error *err);

/* How many registers fit beside `taken` others; at least 1, as no job is given up for a limit. */
size_t costs_room(const struct costs *costs, size_t taken);
