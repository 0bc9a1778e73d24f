/* monic.h: lists of monic polynomials, as a level of a product tree has them.
 *
 * A list has n entries for each of `sets` independent sets: entry i of set s is member i sets + s
 * of an evenly spaced batch. A polynomial of degree d is d successive entries, its coefficients
 * from the constant up. The leading coefficient is not among them: it is 1, unless there are
 * `leads`. */
#pragma once

#include "gpu/residue/convolution.h"

struct lists {
    size_t sets;
    struct batch one, one_prepared; /* the residue 1, and the multiplicand */

    /* Empty, or two lists that have each polynomial's leading coefficient at its first entry: as a
     * residue, and as a multiplicand. tree_multiply_pairs keeps them up to date. */
    struct batch leads, leads_prepared;
};

/* In each set, `count` spans of `size` entries. One starts at `first`, and then every `pitch`. */
struct spans {
    size_t first, size, count, pitch;
};

struct spans one_span(size_t first, size_t size);

/* So many entries of a list, in all sets. */
struct batch list_entries(const struct lists *lists, struct batch list, size_t first, size_t count);

/* For a convolution with a problem for each span and set: the entries as they are; and a monic
 * polynomial's coefficients from the top down, the leading 1 first. */
struct sequence list_sequence(const struct lists *lists, struct batch list, struct spans spans);
struct sequence list_reversed_monic(const struct lists *lists, struct batch list,
                                    struct spans spans);

/* A level of a tree over n entries has polynomials of that degree, a power of two, but for the
 * last, which may be shorter. They pair up into a group of equal pairs, a group of at most one
 * uneven pair, and at most one that is left alone. */
struct level {
    struct siblings {
        struct spans left, right, parent;
    } groups[2];
    size_t group_count, paired; /* the entries that are in pairs */
};

struct level tree_level(size_t n, size_t degree);

/* x, a list of residues, goes up one level. `factors` gets the lower level as multiplicands.
 * `scratch` is as long, and may be the same batch if that level is not wanted. */
void tree_multiply_pairs(const struct lists *lists, struct batch x, size_t degree,
                         struct batch factors, struct batch scratch);
