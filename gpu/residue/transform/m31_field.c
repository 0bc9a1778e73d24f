/* Tables and butterflies for kernels/m31.cl and m31_words.cl. Its lengths are powers of two. */
#include <string.h>

#include "gpu/residue/transform/costs.h"
#include "gpu/residue/transform/hybrid.h"

extern const char m31_cl[], integer_weights_cl[], m31_words_cl[], integer_carry_cl[];

static const uint64_t M31 = (UINT64_C(1) << 31) - 1;

struct point {
    uint32_t re, im;
};

/* It has order 2^31, and its 2^28-th power is (1 + i) 2^15. */
static const struct point GENERATOR = {0x1999999a, 0x33333332};

static struct point multiply(struct point a, struct point b)
{
    return (struct point){(uint32_t)(((uint64_t)a.re * b.re + (M31 - a.im) * b.im) % M31),
                          (uint32_t)(((uint64_t)a.re * b.im + (uint64_t)a.im * b.re) % M31)};
}

/* The k-th power of the n-th root of unity, doubled as the kernels hold it. */
static struct point doubled_root(uint64_t k, uint64_t n)
{
    struct point root = {1, 0}, square = GENERATOR;
    for (uint64_t rest = k % n * ((M31 + 1) / n); rest; rest /= 2) {
        if (rest % 2)
            root = multiply(root, square);
        square = multiply(square, square);
    }
    return (struct point){2 * root.re, 2 * root.im};
}

static unsigned rotate(struct writer *writer, unsigned a, unsigned k, unsigned n)
{
    if (8 * k % n != 0) {
        const struct point w = doubled_root(k, n);
        return codelet_emit(writer, "mul(t%u, (Root)(%uu, %uu))", a, w.re, w.im);
    }
    const unsigned eighths = 8 * k / n;
    if (eighths & 1)
        a = codelet_emit(writer, "m31_times_eighth_root(t%u)", a);
    return codelet_times_i(writer, a, eighths / 2);
}

static void butterfly(struct writer *writer, unsigned *v, unsigned n)
{
    (void)n;
    codelet_two(writer, v);
}

static void m31_write(FILE *out, const struct radices *radices)
{
    hybrid_write(out, (const char *const[]){m31_cl, NULL}, &(struct butterflies){rotate, butterfly},
                 radices);
}

static void m31_root(void *point, uint64_t k, uint64_t n)
{
    const struct point minor = doubled_root(k, n);
    integer_field.root(point, k, n);
    memcpy((char *)point + integer_field.point_size, &minor, sizeof minor);
}

static void m31_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                       struct gain gain)
{
    const struct shifts minor = integer_shifts(layout, word, gain, 31);
    integer_field.weight(out, layout, word, offset, gain);
    memcpy((char *)out + integer_field.weight_size, &minor, sizeof minor);
}

/* A product has 31 more bits, and so each factor half as many. */
static double m31_max_bits(uint64_t length)
{
    return integer_field.max_bits(length) + 15.5;
}

const struct field m31_field = {
    .name = "M61+M31",
    .choice = TRANSFORM_INTEGER,
    .is_hybrid = true,
    .write_arithmetic = m31_write,
    .carry_sources = {integer_weights_cl, m31_words_cl, integer_carry_cl},
    .point_size = HYBRID_ENTRY_SIZE,
    .weight_size = HYBRID_ENTRY_SIZE,
    .carry_bits = HYBRID_CARRY_BITS,
    .root = m31_root,
    .odd_orders = 1,
    .weight = m31_weight,
    .rungs = (const unsigned[]){256, 0},
    .costs = &m31_costs,
    .max_bits = m31_max_bits,
    .min_bits = field_min_bits,
};
