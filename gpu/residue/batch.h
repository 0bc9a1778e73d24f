/* batch.h: many registers of one ring, which an operation treats in one launch.
 *
 * An operation works member by member, on as many as its destination has; a source has at least as
 * many, or else just one, which serves for all. A destination names no register twice. It may be
 * the very same batch as a source, but must not overlap one in any other way. Operations are queued
 * and fail as those of residue.h do.
 *
 * A register holds a residue, or a multiplicand if batch_prepare or a convolution last wrote it.
 * Zero is the same in both forms. */
#pragma once

#include <stddef.h>

#include "gpu/residue/residue.h"

/* Some registers of one allocation. It is a plain value: copy it freely.
 * With j = skip + i, member i is register first + (j % run) step + (j / run) leap.
 * Evenly spaced members have a run of 1. */
struct batch {
    struct residue *store;
    size_t first, count, run, skip;
    ptrdiff_t step, leap;
};

/* a, a + b or a - b. As an operand it costs no pass of its own, but makes a larger product: in
 * ring_options.terms, (a + b)(c + d) counts as 4 and (a + b)^2 as 8. */
struct sum {
    struct batch a, b;
    int sign; /* of b; 0 if there is none */
};

struct sum just(struct batch a);
struct sum plus(struct batch a, struct batch b);
struct sum minus(struct batch a, struct batch b);

/* So many zeros, side by side. ERROR_MEMORY leaves the ring usable, and *x empty. */
int batch_new(struct batch *x, struct ring *ring, size_t count, struct error *err);

/* Frees the allocation that x is part of, and leaves *x empty. An empty batch is all zeros. */
void batch_free(struct batch *x);

/* The most registers that one allocation can have. A driver may allow only part of its memory. */
size_t ring_largest_batch(const struct ring *ring);

/* The fewest members that keep the device busy. More cost each the same. */
size_t ring_full_batch(const struct ring *ring);

/* What that would be on a ring of this length whose options put no limit on it. */
size_t ring_ideal_batch(const struct ring *ring);

/* A single register is a batch of one. */
struct batch batch_of(const struct residue *x);
struct batch batch_of_multiplicand(const struct multiplicand *m);

/* These choose among the members of x, which must be evenly spaced: every step-th from `first` on,
 * which goes backwards if it is negative; and `runs` runs of `run` such members, each `leap` after
 * the last. A step or a leap of 0 repeats members, for a source. */
struct batch batch_spaced(struct batch x, size_t first, size_t count, ptrdiff_t step);
struct batch batch_grid(struct batch x, size_t first, size_t run, ptrdiff_t step, size_t runs,
                        ptrdiff_t leap);

/* Of any batch: the members from `first` on, one alone, and its number within the allocation. */
struct batch batch_part(struct batch x, size_t first, size_t count);
struct batch batch_member(struct batch x, size_t i);
size_t batch_index(struct batch x, size_t i);

/* Whether they name the same registers in the same order. */
bool batch_is_same(struct batch x, struct batch y);

/* One value for each member, as for residue_set and residue_get. Both drain the queue. */
void batch_set(struct batch x, mpz_t *values);
int batch_get(mpz_t *values, struct batch x, struct error *err);

/* Every member becomes that residue. */
void batch_fill(struct batch x, unsigned long value);

/* Of residues or of multiplicands. */
void batch_copy(struct batch x, struct batch a);

/* x = a, carried, at about one squaring. */
void batch_add(struct batch x, struct sum a);

/* x = a^2, and x = a b at about 1.8 squarings. */
void batch_square(struct batch x, struct sum a);
void batch_multiply(struct batch x, struct sum a, struct sum b);

/* m = a as a multiplicand, at about 0.5 squarings; and x = m as a residue, at about 0.8, where m
 * may be a sum of products from a convolution. Neither works in place. */
void batch_prepare(struct batch m, struct sum a);
void batch_restore(struct batch x, struct batch m);

/* x = a m, at about 1.25 squarings, where m is made of multiplicands and does not overlap x. */
void batch_multiply_by(struct batch x, struct sum a, struct sum m);
