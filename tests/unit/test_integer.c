/* The integer transform's arithmetic at the edges of its bounds, which random residues never reach,
 * against the host's. On NVIDIA's cards this tests the PTX forms. */
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/transform/gaussian.h"
#include "tests/support/arithmetic.h"
#include "tests/support/support.h"

static const int64_t TIGHT = (INT64_C(1) << 60) + (INT64_C(1) << 34), LOOSE = 6 * TIGHT;

/* Each case has SLOTS points, which a kernel works on in place. */
union point {
    struct {
        int64_t re, im;
    };
    struct gaussian_limbs root;
};

static union point before[CASES][SLOTS], after[CASES][SLOTS];
static gmp_randstate_t seeded;

/* Mostly at or near the bound, or where a limb is at an end of its range. */
static int64_t edgy(int64_t bound)
{
    static const int edges[] = {0, 28, 29, 30, 31, 32, 59, 60, 61, 62};
    int64_t x = (int64_t)gmp_urandomm_ui(seeded, 9) - 4;
    const unsigned long kind = gmp_urandomm_ui(seeded, 4);
    for (int i = 0; kind == 0 && i < 2; i++)
        x += (INT64_C(1) << edges[gmp_urandomm_ui(seeded, COUNT_OF(edges))]) * (i ? -1 : 1);
    if (kind == 1)
        x = (int64_t)gmp_urandomm_ui(seeded, (unsigned long)bound);
    if (kind > 1 || llabs(x) > bound)
        x = bound - llabs(x % 5);
    return gmp_urandomb_ui(seeded, 1) ? x : -x;
}

static void fill(size_t from, size_t to, int64_t bound)
{
    for (size_t i = 0; i < CASES; i++)
        for (size_t slot = from; slot < to; slot++)
            before[i][slot].re = edgy(bound), before[i][slot].im = edgy(bound);
}

/* What a point stands for, as it is held times 2^30. */
static struct gaussian value(union point z)
{
    const int64_t m = M61;
    return gaussian_mul(
        M61, (struct gaussian){(uint64_t)(z.re % m + m) % M61, (uint64_t)(z.im % m + m) % M61},
        (struct gaussian){UINT64_C(1) << 31});
}

static void assert_same(struct gaussian a, struct gaussian b)
{
    assert_int_equal(a.re, b.re);
    assert_int_equal(a.im, b.im);
}

static void assert_point(union point z, struct gaussian expected, int64_t bound)
{
    assert_same(value(z), expected);
    assert_true(llabs(z.re) <= bound && llabs(z.im) <= bound);
}

static void run(unsigned radix, const char *statements)
{
    arithmetic_run(&integer_field, radix, statements, before, after);
}

static void assert_roots(uint64_t prime, uint64_t odd_orders, uint64_t inverse_of_root_2)
{
    const uint64_t order = odd_orders << 31;
    assert_same(
        gaussian_mul(prime, gaussian_root(prime, order - 1, order), gaussian_root(prime, 1, order)),
        (struct gaussian){1});
    assert_same(gaussian_root(prime, 1, 8),
                (struct gaussian){inverse_of_root_2, inverse_of_root_2});
    for (uint64_t factor = 3; factor <= 7; factor += 2) {
        if (odd_orders % factor != 0)
            continue;
        assert_int_not_equal(gaussian_root(prime, 1, factor).re, 1);
        assert_int_equal(gaussian_root(prime, 1, factor).im, 0);
    }
}

static void roots_have_their_orders(void **state)
{
    assert_roots(M61, M61_ODD_ORDERS, 1 << 30);
    assert_roots(M31, M31_ODD_ORDERS, 1 << 15);
}

static void products_are_exact_and_tight(void **state)
{
    fill(0, 1, LOOSE);
    fill(1, 4, TIGHT);
    for (size_t i = 0; i < CASES; i++)
        for (size_t k = 0; k < 2; k++)
            before[i][4 + k].root = gaussian_to_limbs(value(before[i][2 + k]));
    run(2, "const Root w = as_int4(v[4]); v[6] = tighten(v[0]); v[7] = mul(v[0], w);"
           "v[8] = mul_conjugate(v[0], w); v[9] = mul_sub(v[1], v[3], v[2]);"
           "v[10] = square_sub(v[1], v[2]); v[11] = times_eighth_root(v[0]);"
           "v[12] = mul(v[0], compose(w, as_int4(v[5]))); v[13] = mul(v[0], to_root(v[1]));"
           "v[14] = mul(v[0], quarter_of_one_plus(rotatable(w)));"
           "v[15] = mul(v[0], quarter_of_one_plus(v[1] + v[2]))");

    for (size_t i = 0; i < CASES; i++) {
        const union point *v = after[i];
        const struct gaussian z = value(v[0]), a = value(v[1]), w = value(v[2]);
        const struct gaussian zw = gaussian_mul(M61, z, w),
                              minus_w = gaussian_mul(M61, w, gaussian_root(M61, 1, 2));
        assert_point(v[6], z, TIGHT);
        assert_point(v[7], zw, TIGHT);
        assert_point(v[8], gaussian_mul(M61, z, (struct gaussian){w.re, minus_w.im}), TIGHT);
        assert_point(v[9], gaussian_add(M61, gaussian_mul(M61, a, value(v[3])), minus_w), TIGHT);
        assert_point(v[10], gaussian_add(M61, gaussian_mul(M61, a, a), minus_w), TIGHT);
        assert_point(v[11], gaussian_mul(M61, z, gaussian_root(M61, 1, 8)), 2 * TIGHT);
        assert_point(v[12], gaussian_mul(M61, zw, value(v[3])), TIGHT);
        assert_point(v[13], gaussian_mul(M61, z, a), TIGHT);
        assert_point(v[14], gaussian_divide(M61, gaussian_add(M61, z, zw), 4), TIGHT);
        const struct gaussian by_sum = gaussian_mul(M61, z, gaussian_add(M61, a, w));
        assert_point(v[15], gaussian_add(M61, gaussian_divide(M61, z, 4), by_sum), TIGHT);
    }
}

static void butterflies_do_not_overflow(void **state)
{
    static const unsigned radices[] = {7, 8, 9, 16, 20, 24};
    fill(0, SLOTS, TIGHT);
    for (size_t r = 0; r < COUNT_OF(radices); r++) {
        const unsigned radix = radices[r];
        run(radix, "dft_first(v)");
        for (size_t j = 0; j < radix; j++)
            for (size_t i = 0; i < CASES; i++) {
                const struct gaussian w = gaussian_root(M61, j, radix);
                struct gaussian sum = {0};
                for (size_t k = radix; k-- > 0;)
                    sum = gaussian_add(M61, gaussian_mul(M61, sum, w), value(before[i][k]));
                assert_point(after[i][j], sum, LOOSE);
            }
    }
}

static void weights_are_exact_at_every_shift(void **state)
{
    fill(0, 1, LOOSE);
    fill(1, 2, INT32_MAX);
    run(2, "const uint n = get_global_id(0) % 61;"
           "v[2] = tighten((Z)(halve(v[0].x, n), halve(v[0].y, n)));"
           "v[3] = (Z)(weigh((int)v[1].x, n), weigh((int)v[1].y, n))");

    for (size_t i = 0; i < CASES; i++) {
        const union point *v = after[i];
        const uint64_t weight = UINT64_C(1) << i % 61;
        assert_point(v[2], gaussian_divide(M61, value(v[0]), weight), TIGHT);
        assert_point(v[3], gaussian_mul(M61, value(v[1]), (struct gaussian){weight}), TIGHT);
    }
}

/* Each case is a cluster of unweighted words, of 19 to 27 bits, that a watched sweep triples. */
static void carries_are_exact_or_reported(void **state)
{
    const int64_t m = M61, longest = INT64_C(1) << (integer_field.carry_bits - 1);
    for (size_t i = 0; i < CASES; i++)
        for (size_t e = 0; e < 4; e++) {
            before[i][e].im = edgy(m / 2 - 8) / (i % 2 ? 1 : 8);
            const struct gaussian word = {(uint64_t)(before[i][e].im + m) % M61};
            before[i][e].re = (int64_t)gaussian_mul(M61, word, (struct gaussian){1 << 30}).re;
        }
    run(2,
        "local Weight row[5]; Weight steps[CORE] = {0}; Cluster x[CORE] = {0}; Carry out[CORE];"
        "EACH (e, 0, 5) row[e] = (Weight){0, 0, 0, e * (19 + get_global_id(0) % 9)};"
        "Z a[CORE] = {(Z)(v[0].x, v[1].x)}, b[CORE] = {(Z)(v[2].x, v[3].x)};"
        "v[4].y = 1000 * split_words(x, out, a, b, row, steps[0], steps, 3, true); v[4].x = out[0];"
        "EACH (e, 0, 4) v[e].x = x[0][e]");

    size_t reported = 0;
    for (size_t i = 0; i < CASES; i++) {
        const union point *v = after[i];
        const int64_t base = INT64_C(1) << (19 + i % 9);
        int64_t carry = 0;
        double largest = 0;
        for (size_t e = 0; e < 4; e++) {
            const int64_t word = v[e].im, digit = v[e].re, rest = 3 * word + carry - digit;
            assert_true(-base / 2 <= digit && digit < base / 2 && rest % base == 0);
            carry = rest / base;
            largest = fmax(largest, fabs((double)word / (double)m));
        }
        const bool fits = -longest <= carry && carry < longest;
        assert_int_equal(v[4].re, carry);
        assert_true(fits || base < 1 << 22);
        assert_float_equal(v[4].im, fits ? 1000 * largest : 500, 1.01);
        reported += !fits;
    }
    assert_true(reported > 0);
}

int main(void)
{
    gmp_randinit_default(seeded);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(roots_have_their_orders),
        cmocka_unit_test(products_are_exact_and_tight),
        cmocka_unit_test(butterflies_do_not_overflow),
        cmocka_unit_test(weights_are_exact_at_every_shift),
        cmocka_unit_test(carries_are_exact_or_reported),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
