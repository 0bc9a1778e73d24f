/* convolution.h: products of polynomials whose coefficients are multiplicands.
 *
 * Multiplicands multiply frequency by frequency, so at each frequency this is a product of plain
 * polynomials, which a transform across the registers makes in time L log L. One call treats any
 * number of independent problems of one size. It is queued, and fails, as batch.h's operations do.
 * docs/internals/polynomials.md has the method and the costs. */
#pragma once

#include "gpu/residue/batch.h"

enum { SEQUENCE_STRETCHES = 6, CONVOLUTION_MAX_LENGTH = 1 << 23 };

/* So many successive coefficients in one allocation. Those of problem j start at member j of
 * `start`, and lie `step` registers apart. If `start` has one member, all problems share them. */
struct stretch {
    struct batch start;
    size_t count;
    ptrdiff_t step;
};

/* The coefficients of one problem. */
struct batch stretch_members(const struct stretch *stretch, size_t problem);

/* Coefficients, from the lowest degree up. It is a plain value, and starts as {0}. */
struct sequence {
    size_t count, stretches;
    struct stretch stretch[SEQUENCE_STRETCHES];
};

/* Appends a stretch, unless it is empty. */
void sequence_add_stretch(struct sequence *sequence, struct stretch stretch);

/* For a single problem: appends the members of x, which must be evenly spaced. */
void sequence_add(struct sequence *sequence, struct batch x);

/* Those members alone; and, from h[0] to h[d], the sequence h[d], ..., h[1], h[0], ..., h[d]. */
struct sequence sequence_of(struct batch x);
struct sequence sequence_symmetric(struct batch h);

/* out[k] = the coefficient of degree first + k in a b, which must have such a degree.
 * Together, the three sequences may have 14 stretches, in 8 allocations.
 * There are as many problems as out's stretches have starts. An output may overwrite any input that
 * belongs to its own problem alone. All other inputs are left as they are. */
struct convolution {
    struct sequence a, b, out;
    size_t first;
    /* 0, or a power of two from 4 up, which a, b and first + out.count do not exceed. The product
     * is then taken mod X^cycle - 1. */
    size_t cycle;
};

/* The outputs are sums, too large to multiply by: only batch_restore may take them. That is also
 * what guards them and the inputs. A flipped bit at one frequency is harmless, or else spoils all
 * the words of a restored output, and ring_wait says RING_INEXACT. */
void convolve(const struct convolution *convolution);

size_t convolution_problems(const struct convolution *convolution);

/* The shortest cyclic product that has those outputs, at most CONVOLUTION_MAX_LENGTH. That is
 * b.count, if the outputs are just those to which all of a contributes. */
size_t convolution_length(const struct convolution *convolution);

/* What ring_options.terms must be, if the shorter operand has so many coefficients. */
unsigned convolution_terms(size_t shorter);

/* For a convolution of that length: the rough cost of one problem, in squarings; and the bytes of
 * device memory that the ring takes on first use, however many the problems, and then keeps. */
double convolution_cost(size_t length);
uint64_t convolution_scratch(size_t length);
