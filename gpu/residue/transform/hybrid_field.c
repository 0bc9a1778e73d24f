/* Tables for kernels/hybrid.cl: each entry is the integer field's, followed by one in FP32. */
#include <math.h>
#include <string.h>

#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/costs.h"
#include "gpu/residue/transform/gaussian.h"

extern const char hybrid_cl[], fp32_cl[], complex_cl[], integer_cl[], integer_weights_cl[],
    integer_carry_cl[];

/* The scale keeps a product's sums far inside FP32's range, whatever the words. */
enum { SCALE_BITS = 30 };

/* What both halves of a point define, and so must define under different names. */
static const char *const shared_names[] = {
    "Z",       "Root",     "add",        "sub",           "negate",
    "turn",    "tighten",  "conjugate",  "conjugate_if",  "storable",
    "mul",     "product",  "square",     "mul_conjugate", "mul_sub",
    "compose", "turnable", "square_sub", "rescale",       "quarter_of_one_plus",
    NULL,
};

static void write_half(FILE *out, const char *prefix, const char *const *sources,
                       const struct butterflies *butterflies, const struct radices *radices)
{
    for (const char *const *name = shared_names; *name; name++)
        fprintf(out, "#define %s %s%s\n", *name, prefix, *name);
    for (; *sources; sources++)
        fputs(*sources, out);
    codelets_write(out, butterflies, prefix, radices);
    for (const char *const *name = shared_names; *name; name++)
        fprintf(out, "#undef %s\n", *name);
}

static void hybrid_write(FILE *out, const struct radices *radices)
{
    write_half(out, "exact_", (const char *const[]){integer_cl, NULL}, &integer_butterflies,
               radices);
    write_half(out, "rough_", (const char *const[]){fp32_cl, complex_cl, NULL},
               &complex_butterflies, radices);
    fputs(hybrid_cl, out);
}

static void hybrid_root(void *point, uint64_t k, uint64_t n)
{
    double root[2];
    fp64_field.root(root, k, n);
    const float rough[] = {(float)root[0], (float)root[1]};
    integer_field.root(point, k, n);
    memcpy((char *)point + integer_field.point_size, rough, sizeof rough);
}

/* A complex root is its own dual, and the rough weights do the dividing. */
static void hybrid_dual(void *dual, const void *root, uint64_t divisor)
{
    memcpy(dual, root, hybrid_field.point_size);
    integer_field.dual(dual, root, divisor);
}

/* With the gain goes the 2^-32 that integer_carry.cl expects of a rough word. */
static void hybrid_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                          struct gain gain)
{
    const double weight = exp2((double)word_phase(layout, word) / (double)layout.length);
    float rough[] = {(float)weight, (float)(1 / (weight * (double)gain.factor))};
    if (gain.scales) {
        rough[0] = ldexpf(rough[0], -SCALE_BITS);
        rough[1] = ldexpf(rough[1], gain.scales * SCALE_BITS - 32);
    }
    integer_field.weight(out, layout, word, offset, gain);
    memcpy((char *)out + integer_field.weight_size, rough, sizeof rough);
}

/* FP32 has 29 bits fewer than FP64, and may be out by 2^60 where that may be out by 2^-1. Half of
 * those 32 bits go to each factor, less a little that was found by measuring. The kernels take
 * words of up to 37 bits. */
static double hybrid_max_bits(uint64_t length)
{
    return fmin(36, fp64_field.max_bits(length) + 15.85);
}

const struct field hybrid_field = {
    .name = "M61+FP32",
    .choice = TRANSFORM_INTEGER,
    .is_hybrid = true,
    .write_arithmetic = hybrid_write,
    .carry_sources = {integer_weights_cl, integer_carry_cl},
    .point_size = 24,
    .weight_size = 24,
    .carry_bits = 56,
    .scale_bits = SCALE_BITS,
    .root = hybrid_root,
    .odd_orders = GAUSSIAN_ODD_ORDERS,
    .dual = hybrid_dual,
    .weight = hybrid_weight,
    .rungs = (const unsigned[]){256, 288, 320, 384, 448, 0},
    .costs = &hybrid_costs,
    .max_bits = hybrid_max_bits,
    .min_bits = field_min_bits,
};
