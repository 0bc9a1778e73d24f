/* Tables for kernels/integer.cl and integer_carry.cl. */
#include <math.h>
#include <string.h>

#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/gaussian.h"

extern const char integer_cl[], integer_carry_cl[];

struct weight {
    uint32_t phase, weight, gain, offset;
};

static void put_root(void *out, struct gaussian root)
{
    const struct gaussian_limbs limbs = gaussian_to_limbs(root);
    memcpy(out, &limbs, sizeof limbs);
}

static void integer_root(void *point, uint64_t k, uint64_t n)
{
    put_root(point, gaussian_root(k, n));
}

/* conj(1 / z) is z over its norm. */
static void integer_dual(void *dual, const void *root, uint64_t divisor)
{
    struct gaussian_limbs limbs;
    memcpy(&limbs, root, sizeof limbs);
    const struct gaussian z = gaussian_from_limbs(limbs), conjugate = {z.re, (M61 - z.im) % M61};
    const struct gaussian norm = gaussian_mul(z, conjugate);
    put_root(dual, gaussian_divide(z, gaussian_mul(norm, (struct gaussian){divisor}).re));
}

/* The N-th root of 2 is 2^step, with N step = 1 mod 61. The gain's odd part is left to the
 * duals. */
static void integer_weight(void *out, struct layout layout, uint64_t word, unsigned offset,
                           struct gain gain)
{
    uint64_t step = 1;
    while (layout.length * step % 61 != 1)
        step++;
    const uint32_t weight = (uint32_t)(word_phase(layout, word) * step % 61);
    const struct weight entry = {word_fraction(layout, word), weight,
                                 (weight + (uint32_t)__builtin_ctzll(gain.factor)) % 61, offset};
    memcpy(out, &entry, sizeof entry);
}

/* The words of a random square have a deviation of at most sqrt(10.1 N) 4^bits / 12, and those of
 * a whole test must stay within M / 2. docs/internals/integer-transform.md has the margin. */
static double integer_max_bits(uint64_t length)
{
    return 23.85 - 0.26 * log2((double)length / (4 << 20));
}

/* Odd radices cost more than in FP64. So do lines whose kernel would pass about 7,300 instructions:
 * those tend to spill, and on an H100 took from 10% to 80% longer. */
static double integer_line_factor(const struct sweep_shape *sweep, bool rows)
{
    double instructions = 0;
    for (enum stage stage = FIRST; stage < STAGES; stage++) {
        const unsigned radix = sweep->radix[stage];
        const double each = stage != CORE ? 125 : rows ? 360 : 780;
        instructions += radix > 1 ? radix * each * (radix % 5 && radix % 7 ? 1 : 1.25) : 0;
    }
    const double odd = 1 + 0.1 * log2((double)line_real_factor(&integer_field, sweep));
    return sweep->radix[CORE] > 8 ? INFINITY : odd * (instructions < 7300 ? 2.4 : 4);
}

/* The lines that timed best on an H100. */
static const struct timed_line integer_lines[] = {
    {{{8, 8, 1, 8}, 64, 8}, 13.2, 0},  {{{8, 8, 4, 4}, 256, 4}, 14.2, 0},
    {{{8, 8, 4, 8}, 256, 2}, 15.4, 0}, {{{8, 8, 8, 8}, 512, 1}, 18.4, 0},
    {{{8, 8, 4, 3}, 192, 4}, 0, 19.3}, {{{8, 4, 8, 4}, 128, 4}, 0, 16.4},
    {{{8, 6, 6, 4}, 288, 2}, 0, 23.2}, {{{8, 8, 5, 4}, 320, 2}, 0, 22.3},
    {{{8, 8, 6, 4}, 384, 2}, 0, 19.1}, {{{8, 8, 4, 7}, 256, 2}, 0, 24.9},
    {{{8, 8, 8, 4}, 256, 2}, 0, 18.4}, {{{0}}},
};

const struct field integer_field = {
    .name = "M61",
    .choice = TRANSFORM_INTEGER,
    .source = integer_cl,
    .carry_source = integer_carry_cl,
    .point_size = sizeof(struct gaussian),
    .weight_size = sizeof(struct weight),
    .carry_bits = 41,
    .butterflies = &integer_butterflies,
    .root = integer_root,
    .odd_orders = GAUSSIAN_ODD_ORDERS,
    .dual = integer_dual,
    .weight = integer_weight,
    .rungs = (const unsigned[]){256, 288, 320, 384, 448, 0},
    .costs = {integer_line_factor, .outer = 330, .imbalance = 0.8, .shortest_strand = 32},
    .timed_lines = integer_lines,
    .max_bits = integer_max_bits,
    .min_bits = field_min_bits,
};
