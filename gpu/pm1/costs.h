/* costs.h: what the operations of P-1 take on this device, and the memory that it may use. */
#pragma once

#include "gpu/checked/guard.h"

struct costs {
    /* In seconds, for single registers. */
    double square, multiply_by, difference, prepare, read;
    double new_ring; /* to move to another transform */

    /* On the ring for batches: so many members keep the device busy. As a share of those times,
     * each of them then takes `in_batch`, and a single register takes `alone`. */
    size_t full_batch;
    double in_batch, alone;
    double convolution; /* in seconds, for a convolution_cost of 1 */

    uint64_t register_size, memory, largest_allocation; /* in bytes */

    unsigned max_terms; /* for ring_options; 0 if sums of products cannot be had */
    double word_bits;   /* of which sums take some away; 0 if the ring has room for them as it is */
};

/* Times the guard's ring for a fraction of a second. */
int costs_measure(struct costs *costs, struct guard *guard, const struct work_setup *setup,
                  struct error *err);

/* The costs on the longer transform that such sums need: as expected, and once its ring is open. */
struct costs costs_with_sums(const struct costs *costs, unsigned terms);
struct costs costs_on_ring(const struct costs *costs, const struct ring *ring, unsigned terms);

/* How many registers fit beside `taken` others; at least 1, as no job is given up for a limit. */
size_t costs_room(const struct costs *costs, size_t taken);
