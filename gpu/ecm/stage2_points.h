/* stage2_points.h: multiples of a point as (x : z), on several Montgomery curves side by side.
 *
 * A list has an entry for each curve at each index: entry i of curve s is member i sets + s of an
 * evenly spaced batch. These calls only queue work. */
#pragma once

#include "gpu/residue/batch.h"

/* What ring_options.terms must be at least. */
enum { POINTS_TERMS = 8 };

struct points {
    struct batch x, z;
};

/* The curves, and room to work in, which every call may spoil. */
struct curve_set {
    size_t sets;
    struct batch a24, c24;   /* (A + 2) / 4 as a fraction */
    struct batch one;        /* a single member */
    struct batch scratch[2]; /* two lists of one length, at least 4 */
    struct batch prepared;   /* two entries */
};

struct batch list_part(const struct curve_set *curves, struct batch list, size_t first,
                       size_t count);
struct points points_part(const struct curve_set *curves, struct points list, size_t first,
                          size_t count);

/* One entry, as a source that serves for so many. */
struct batch list_repeated(const struct curve_set *curves, struct batch entry, size_t count);

void points_copy(struct points to, struct points from);

/* sums = p + q for each entry of p, given the differences p - q, at about eight squarings for each.
 * The sums may take p's place, and are no more than a scratch list holds. */
void points_add(const struct curve_set *curves, struct points sums, struct points p,
                struct points q, struct points differences);

/* The two entries of `pair` become k P and (k + 1) P, for k >= 1. P is not one of them. */
void points_ladder(const struct curve_set *curves, struct points pair, struct points p, uint64_t k);

/* The list starts with two entries that differ by `step`, and is filled with the rest of that
 * progression, at one addition for each. It spoils `step`. */
void points_progress(const struct curve_set *curves, struct points list, struct points step);

/* Multiplies each x by every z of its curve but its own, at about four products for each. The
 * fractions x / z then share a denominator, the product of all the z, which goes to that entry. */
void points_share_denominator(const struct curve_set *curves, struct points list,
                              struct batch denominator);

/* A check of all the above, on a progression of 6, 9, 12... points, whose step has been computed
 * apart. It returns a part of the scratch, which is all zeros if they are right. */
struct batch points_audit(const struct curve_set *curves, struct points list, struct points step);
