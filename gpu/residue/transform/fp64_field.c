/* Tables for kernels/fp64.cl, computed in long double so that each entry is rounded once. */
#include <math.h>
#include <string.h>

#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/costs.h"

extern const char fp64_cl[], complex_cl[], fp64_carry_cl[];

/* The scale changes no rounding, and keeps every point below 2. Unscaled, a row's points are below
 * 2^64 and a product's below 2^180, whatever the words. */
enum { SCALE_BITS = 100 };

struct weight {
    double weight, inverse;
    uint32_t phase, rounder;
};

static void fp64_write(FILE *out, const struct radices *radices)
{
    fprintf(out, "%s%s", fp64_cl, complex_cl);
    codelets_write(out, &complex_butterflies, "", radices);
}

static void fp64_root(void *point, uint64_t k, uint64_t n)
{
    long double sine = 0, cosine = 0;
    sincosl(2 * M_PIl * (long double)(k % n) / (long double)n, &sine, &cosine);
    memcpy(point, (double[]){(double)cosine, (double)sine}, 2 * sizeof(double));
}

static void fp64_reciprocal(void *point, uint64_t n)
{
    memcpy(point, (double[]){1 / (double)n, 0}, 2 * sizeof(double));
}

static long double weight_of(struct layout layout, uint64_t word)
{
    return exp2l((long double)word_phase(layout, word) / (long double)layout.length);
}

static void fp64_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                        struct gain gain)
{
    const long double weight = ldexpl(weight_of(layout, word), -(int)offset);
    const struct weight entry = {
        .weight = (double)ldexpl(weight, gain.scales ? -SCALE_BITS : 0),
        .inverse =
            (double)ldexpl(1 / (weight * (long double)gain.factor), gain.scales * SCALE_BITS),
        .phase = word_fraction(layout, word),
        .rounder = (1023 + 52 + offset) << 20 | 1 << 19,
    };
    memcpy(out, &entry, sizeof entry);
}

/* Measured; docs/internals/arithmetic.md has the method and the margin. */
static double fp64_max_bits(uint64_t length)
{
    const double doublings = log2((double)length / (7680 << 10));
    /* Where all butterflies share the same few constants, those constants' errors add up. */
    const bool power_of_two = (length & (length - 1)) == 0;
    return 18.21 - (doublings < 0 ? 0.265 : 0.28) * doublings - (power_of_two ? 0.05 : 0);
}

const struct field fp64_field = {
    .name = "FP64",
    .choice = TRANSFORM_FP64,
    .needs_fp64 = true,
    .has_stamp = true,
    .write_arithmetic = fp64_write,
    .carry_sources = {fp64_carry_cl},
    .point_size = 2 * sizeof(double),
    .weight_size = sizeof(struct weight),
    .carry_bits = 38,
    .scale_bits = SCALE_BITS,
    .root = fp64_root,
    .reciprocal = fp64_reciprocal,
    .weight = fp64_weight,
    .rungs = (const unsigned[]){256, 270, 280, 288, 300, 320, 336, 352, 360, 384, 400, 420, 441,
                                448, 462, 480, 0},
    .costs = &fp64_costs,
    .min_bits = field_min_bits,
    .max_bits = fp64_max_bits,
};
