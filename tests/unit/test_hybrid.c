/* The arithmetic mod M31, and the carries of M61+M31+FP32, at the edges of their bounds. */

#include "base/memory.h"
#include "gpu/residue/transform/gaussian.h"
#include "tests/support/arithmetic.h"
#include "tests/support/support.h"

__extension__ typedef __int128 int128;

static const int32_t PRIME = M31;

union slot {
    struct {
        int32_t re, im;
    };
    struct gaussian_doubled root;
    struct {
        int64_t major;
        int32_t m31;
        float fp32;
    }; /* one part of a point in all three fields */
    int64_t halves[2];
};

static union slot before[CASES][SLOTS], after[CASES][SLOTS];
static gmp_randstate_t seeded;

/* Slot i as a point or a root mod M31, and as the place for one. */
#define SLOT_MACROS "\n#define AT(i) as_uint2(v[i].x)\n#define SET(i, z) v[i].x = as_ulong(z)\n"

/* Mostly at or near an end of the range, or its middle. */
static int32_t edgy(int64_t least, int64_t most)
{
    const int64_t near = (int64_t)gmp_urandomm_ui(seeded, 3);
    switch (gmp_urandomm_ui(seeded, 4)) {
    case 0:
        return (int32_t)(least + near);
    case 1:
        return (int32_t)(most - near);
    case 2:
        return (int32_t)((least + most) / 2 + near - 1);
    default:
        return (int32_t)(least + (int64_t)gmp_urandomm_ui(seeded, (unsigned long)(most - least)));
    }
}

static void fill(size_t from, size_t to, int64_t least, int64_t most)
{
    for (size_t i = 0; i < CASES; i++)
        for (size_t slot = from; slot < to; slot++)
            before[i][slot].re = edgy(least, most), before[i][slot].im = edgy(least, most);
}

static struct gaussian value(union slot z)
{
    return (struct gaussian){(uint64_t)((int64_t)z.re + PRIME) % M31,
                             (uint64_t)((int64_t)z.im + PRIME) % M31};
}

static void assert_point(union slot z, struct gaussian expected, int32_t least)
{
    assert_true(z.re >= least && z.im >= least);
    assert_int_equal(value(z).re, expected.re);
    assert_int_equal(value(z).im, expected.im);
}

static struct gaussian times(struct gaussian a, struct gaussian b)
{
    return gaussian_mul(M31, a, b);
}

static struct gaussian conjugate(struct gaussian a)
{
    return (struct gaussian){a.re, (M31 - a.im) % M31};
}

static void products_are_exact_and_tight(void **state)
{
    fill(0, 1, -PRIME, PRIME);
    fill(1, 4, 0, PRIME);
    fill(4, 6, -(1 << 30), (1 << 30) - 1);
    for (size_t i = 0; i < CASES; i++)
        for (size_t k = 4; k < 6; k++)
            before[i][k].re *= 2, before[i][k].im *= 2;
    arithmetic_run(&m31_field, 2,
                   SLOT_MACROS
                   "SET(6, m31_mul(AT(0), AT(4))); SET(7, m31_mul_conjugate(AT(0), AT(4)));"
                   "SET(8, m31_mul_sub(AT(1), AT(2), AT(3))); SET(9, m31_square_sub(AT(1), AT(3)));"
                   "SET(10, m31_mul(AT(0), m31_compose(AT(4), AT(5))));"
                   "SET(11, m31_mul(AT(0), m31_quarter_of_one_plus(m31_rotatable(AT(4)))));"
                   "SET(12, m31_tighten(m31_conjugate(AT(0))))",
                   before, after);

    for (size_t i = 0; i < CASES; i++) {
        const union slot *v = after[i];
        const struct gaussian z = value(v[0]), a = value(v[1]),
                              w = gaussian_from_doubled(v[4].root);
        const struct gaussian minus_c = times(value(v[3]), gaussian_root(M31, 1, 2));
        assert_point(v[6], times(z, w), 0);
        assert_point(v[7], times(z, conjugate(w)), 0);
        assert_point(v[8], gaussian_add(M31, times(a, value(v[2])), minus_c), 0);
        assert_point(v[9], gaussian_add(M31, times(a, a), minus_c), 0);
        assert_point(v[10], times(times(z, w), gaussian_from_doubled(v[5].root)), 0);
        assert_point(v[11], gaussian_divide(M31, gaussian_add(M31, z, times(z, w)), 4), 0);
        assert_point(v[12], conjugate(z), 0);
    }
}

static void butterflies_do_not_overflow(void **state)
{
    static const unsigned radices[] = {14, 16, 18};
    fill(0, SLOTS, 0, PRIME);
    for (size_t r = 0; r < COUNT_OF(radices); r++) {
        const unsigned radix = radices[r];
        arithmetic_run(&m31_field, radix,
                       SLOT_MACROS "uint2 z[FIRST]; EACH (i, 0, FIRST) z[i] = AT(i);"
                                   "m31_dft_first(z); EACH (i, 0, FIRST) SET(i, z[i])",
                       before, after);
        for (size_t j = 0; j < radix; j++) {
            const struct gaussian w = gaussian_root(M31, j, radix);
            for (size_t i = 0; i < CASES; i++) {
                struct gaussian sum = {0};
                for (size_t k = radix; k-- > 0;)
                    sum = gaussian_add(M31, times(sum, w), value(before[i][k]));
                assert_point(after[i][j], sum, -PRIME);
            }
        }
    }
}

static int128 random_word(unsigned bits)
{
    const int128 word = (int128)gmp_urandomb_ui(seeded, 56) << 56 | gmp_urandomb_ui(seeded, 56);
    return (word - ((int128)1 << 111)) >> (112 - bits);
}

/* An unweighted word, as the sweep has it. Mod M61, it is held times 2^30. */
static union slot part_of(int128 word)
{
    return (union slot){.major = (int64_t)(word % (int64_t)M61 * (1 << 30) % (int64_t)M61),
                        .m31 = (int32_t)(word % PRIME),
                        .fp32 = (float)word};
}

/* Each case is a cluster of words of 41 to 51 bits, which a watched sweep triples. Its carry then
 * goes into a word of zero. */
static void long_carries_are_exact_or_reported(void **state)
{
    static int128 words[CASES][4];
    for (size_t i = 0; i < CASES; i++)
        for (size_t e = 0; e < 4; e++) {
            words[i][e] = random_word(112 - (unsigned)(i % 5 * i % 60));
            before[i][e] = part_of(words[i][e]);
        }
    arithmetic_run(
        &triple_field, 2,
        "local Weight row[5]; Weight steps[CORE] = {0}; Cluster x[CORE]; Carry out[CORE];"
        "const uint bits = 41 + get_global_id(0) % 11; Z z[2][CORE] = {0};"
        "EACH (e, 0, 5) row[e] = (Weight){0, 0, 0, e * bits, 0, 0, 1, 1};"
        "EACH (line, 0, 2) { const uint4 re = as_uint4(v[2 * line]), im = as_uint4(v[2 * line + "
        "1]);"
        "z[line][0] = (Z){(ulong2)(v[2 * line].x, v[2 * line + 1].x), (uint4)(re.z, im.z, re.w, "
        "im.w)}; }"
        "v[5].x = 1000 * split_words(x, out, z[0], z[1], row, row[0], steps, 3, true);"
        "EACH (e, 0, 4) v[e].x = x[0][e];"
        "long word = 0; v[4].y = take_carry(&word, out[0], bits); v[4].x = word",
        before, after);

    const int128 longest = (int128)1 << (triple_field.carry_bits - 1);
    size_t reported = 0, long_ones = 0;
    for (size_t i = 0; i < CASES; i++) {
        const union slot *v = after[i];
        const int64_t base = INT64_C(1) << (41 + i % 11);
        int128 carry = 0;
        for (size_t e = 0; e < 4; e++) {
            const int64_t digit = v[e].halves[0];
            const int128 rest = 3 * words[i][e] + carry - digit;
            assert_true(-base / 2 <= digit && digit < base / 2 && rest % base == 0);
            carry = rest / base;
        }
        if (carry < -longest || carry >= longest) {
            assert_int_equal(v[5].halves[0], 500);
            reported++;
            continue;
        }
        assert_true(v[5].halves[0] < 100);
        assert_true(v[4].halves[0] + (int128)v[4].halves[1] * base == carry);
        long_ones += carry != (int64_t)carry;
    }
    assert_true(reported > 0 && long_ones > 0);
}

int main(void)
{
    gmp_randinit_default(seeded);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_are_exact_and_tight),
        cmocka_unit_test(butterflies_do_not_overflow),
        cmocka_unit_test(long_carries_are_exact_or_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
