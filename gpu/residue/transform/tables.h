/* tables.h: the constants that the sweeps read, in the order that they read them. */
#pragma once

#include "gpu/residue/transform/shape.h"

/* The caller frees `data`. */
struct table {
    char *data;
    size_t size;
};

/* The twiddles of a line's middle stages, and then of its core stage. */
struct table table_of_roots(const struct shape *shape, const struct sweep_shape *sweep);

/* For each tile of the column sweep, the factor that each stage's twiddles take on. */
struct table table_of_twists(const struct shape *shape);
struct table table_of_outer_twists(const struct shape *shape);

/* The roots of a multiplicand's pairs of points, as convolver.h takes them. */
struct table table_of_pair_roots(const struct shape *shape);

/* The three factors of a word's weight. The transform's `gain` is divided out with the second. */
struct table table_of_row_weights(const struct shape *shape, struct layout layout);
struct table table_of_place_weights(const struct shape *shape, struct layout layout,
                                    struct gain gain);
struct table table_of_step_weights(const struct shape *shape, struct layout layout);

/* Where the row sweep holds a word: `word` counts through the clusters of one place. */
struct word_site {
    uint32_t pair, place, word;
};

struct word_site find_word(const struct shape *shape, uint64_t word);
