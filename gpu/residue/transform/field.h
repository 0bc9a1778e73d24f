/* field.h: the numbers that a transform computes with, as the host sees them. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include "gpu/residue/residue.h"
#include "gpu/residue/transform/words.h"

struct field_costs;
struct radices;

/* What a word gains on its way through the sweeps: the transform's factor, and the field's scale,
 * which a product has twice. Of a weight's three parts, only one takes these on. */
struct gain {
    uint64_t factor;
    int scales;
};

#define NO_GAIN ((struct gain){1, 0})

struct field {
    const char *name;
    enum transform_choice choice;
    bool needs_fp64;
    bool is_hybrid; /* a point has a major half, mod M, and a minor one */
    bool has_stamp; /* a point has a bit to spare, which kernels/overlap.cl can use */

    /* OpenCL: points, their arithmetic and the codelets; and the carry step, ending in NULL. */
    void (*write_arithmetic)(FILE *out, const struct radices *radices);
    const char *carry_sources[5];

    size_t point_size, weight_size; /* of the kernels' Z and Weight */
    unsigned carry_bits;            /* from 33 to 93 */

    unsigned scale_bits; /* floating-point numbers are held times 2^-scale_bits */

    /* The k-th power of the n-th root of unity. */
    void (*root)(void *point, uint64_t k, uint64_t n);

    /* 1 / n, in the form of a root. */
    void (*reciprocal)(void *point, uint64_t n);

    /* In a finite field, the roots of odd order are real: these are their orders' least common
     * multiple, or 0 for no such limit. They can serve only in the columns' lines, and as their
     * conjugates are not their inverses, the way back needs each root's dual: conj(1 / root) /
     * divisor. */
    uint64_t odd_orders;
    void (*dual)(void *dual, const void *root, uint64_t divisor);

    /* The weight of a word that is `offset` bits into its cluster. Its inverse also undoes
     * `gain`. */
    void (*weight)(void *weight, struct layout layout, uint64_t word, unsigned offset,
                   struct gain gain);

    /* Its lengths within an octave, in 256ths of the first, ending in 0. */
    const unsigned *rungs;

    const struct field_costs *costs;

    /* The range of bits per word that a length carries. */
    double (*min_bits)(uint64_t length);
    double (*max_bits)(uint64_t length);
};

/* What a cluster's second word takes of a carry is about sqrt(N), and must be small beside it. */
double field_min_bits(uint64_t length);

/* Mod 2^order - 1, a word's weight and its gain are left rotations by so many bits. */
struct shifts {
    uint32_t weight, gain;
};

struct shifts integer_shifts(struct layout layout, uint64_t word, struct gain gain, unsigned order);

/* Whether the device can compute in the field, and the choice lets it. */
bool field_is_allowed(const struct field *field, const struct device_info *device,
                      enum transform_choice choice);

extern const struct field fp64_field, integer_field, fp32_field, m31_field, triple_field;

enum { FIELDS = 5 };
extern const struct field *const fields[FIELDS];

/* NULL if there is none of that name. */
const struct field *field_named(const char *name);
