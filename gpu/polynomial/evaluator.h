/* evaluator.h: for n points a and any number of roots b, the n values prod over b of (b - a_i), in
 * time n log n for each n roots. It needs no inverse.
 *
 * They are the values of H = prod (X + b) at the roots of F = prod (X + a_i). H is held as the
 * first n terms of the series H / F = u_0 / X + u_1 / X^2 + ..., which depend only on H mod F, and
 * its values come from a scaled remainder tree (Bernstein, 2004).
 *
 * It serves `sets` independent problems at once. Each call takes a batch x of n sets evenly spaced
 * residues, in which entry i of set s is member i sets + s, and spoils it. Calls only queue work.
 */
#pragma once

#include "gpu/residue/batch.h"

struct evaluator;

/* n >= 1. ERROR_MEMORY leaves the ring usable. Close it before its ring; closing NULL does nothing.
 */
struct evaluator *evaluator_open(struct ring *ring, size_t n, size_t sets, struct error *err);
void evaluator_close(struct evaluator *evaluator);

/* Starts afresh, with the points in x and no roots. */
void evaluator_set_points(struct evaluator *evaluator, struct batch x);

/* For a check: the product of each set's points, as F has it. It shows a wrong constant term in the
 * tree, which is all that evaluator_sum_values cannot. `products` has `sets` members. */
void evaluator_multiply_points(const struct evaluator *evaluator, struct batch products);

/* The first `count` entries of x, from 1 to n, are more roots. */
void evaluator_add_roots(struct evaluator *evaluator, struct batch x, size_t count);

/* The same for roots x / z, whose factors in the values are x - z a_i. It takes 2.25 squarings more
 * for each. z has an entry for each root, and is spoilt, as is `scratch`, which is as long. */
void evaluator_add_fractions(struct evaluator *evaluator, struct batch x, struct batch z,
                             struct batch scratch);

/* For a check of the next call: the sum of each set's values, found without the tree, as the
 * coefficient of 1 / X in F' H / F. `sums` has `sets` members. */
void evaluator_sum_values(struct evaluator *evaluator, struct batch sums, struct batch x);

/* x = the values. The points must then be set again before any other call. */
void evaluator_get_values(struct evaluator *evaluator, struct batch x);

/* What it takes for each set. The cost of a tree grows at each power of two, so n is best at one or
 * a little below. The ring also takes convolution_scratch(2 n + 1). */
struct evaluator_needs {
    size_t registers; /* in allocations of up to 2 n for each set */
    unsigned terms;   /* for ring_options */
    double set_points, add_roots, sum_values, get_values; /* in squarings, roughly */
};

struct evaluator_needs evaluator_needs(size_t n);
