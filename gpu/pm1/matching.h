/* matching.h: which terms cover a stretch of positions, two at a time wherever they can.
 *
 * With a stride D, the term of block k and table entry j covers both kD - j and kD + j. The table
 * comes in rows: row i holds j = u_i D + r for each r below D/2 that is prime to D. The u_i spread
 * out, so that the partners open to neighbouring primes differ and almost every prime finds one. */
#pragma once

#include <stddef.h>

#include "gpu/pm1/range.h"

enum { MATCHING_MAX_ROWS = 20, STRIDE_MAX = 4620 };

/* The next stride for pairs above this one, or 0: a multiple of 6 with no prime above 11. */
unsigned stride_after(unsigned stride);

/* Whether a position can be n mod that stride, and for how many n that holds. */
bool stride_admits(unsigned stride, unsigned n);
unsigned stride_classes(unsigned stride);

struct matching {
    struct prime_range range;
    unsigned stride;
    size_t entries;    /* one row at least; the last row may be partial */
    uint64_t from, to; /* covers the positions in (from, to] */

    /* Filled in by matching_solve. */
    uint64_t first_block, blocks;
    uint64_t positions, terms;
    uint8_t *bits;
};

/* The next stretch after `from`, of a size that takes a fraction of a second to match. */
struct matching *matching_new(const struct prime_range *range, unsigned stride, size_t entries,
                              uint64_t from);
void matching_free(struct matching *matching);

/* Finds the fewest terms. It touches nothing but the matching, so it can run as a task. */
void matching_solve(struct matching *matching);

bool matching_has_term(const struct matching *matching, uint64_t block, size_t entry);

/* Once the terms of all blocks before this one are in, the positions up to here are covered. */
uint64_t matching_covered(const struct matching *matching, uint64_t block);

/* u_i. */
unsigned matching_row_offset(size_t row);
