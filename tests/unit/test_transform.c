/* The transforms against GMP, and the plans for them. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/plan.h"
#include "tests/support/cards.h"
#include "tests/support/support.h"

static gmp_randstate_t seeded;

static void assert_same(const struct residue *x, const struct residue *expected)
{
    struct error err;
    mpz_t got, want;
    mpz_inits(got, want, NULL);
    assert_ok(residue_get(got, x, &err) == 0 && residue_get(want, expected, &err) == 0, &err);
    const bool same = mpz_cmp(got, want) == 0;
    mpz_clears(got, want, NULL);
    assert_true(same);
}

enum { STEPS = 9 };

/* One step of a program that uses every operation; its result is in x. */
static void run_step(int step, uint64_t p, struct residue *x, struct residue *y,
                     struct multiplicand *m, struct multiplicand *n)
{
    switch (step) {
    case 0:
        residue_square(x, y, 3);
        break;
    case 1:
        residue_square_triple(x, x);
        break;
    case 2:
        residue_square_minus_bit(x, x, p / 3);
        residue_square_minus_bit(x, x, p - 1);
        residue_square_minus_bit(x, x, 0);
        break;
    case 3:
        residue_multiply(x, x, y);
        break;
    case 4:
        multiplicand_set(m, y);
        multiplicand_set(n, x);
        residue_multiply_by_difference(x, x, m, n);
        break;
    case 5:
        residue_subtract(x, y, x);
        break;
    case 6:
        residue_multiply_by(y, x, m);
        residue_copy(x, y);
        break;
    case 7:
        residue_subtract(x, x, y);
        break;
    default: /* 0 - 1 borrows all the way round */
        residue_square_minus_bit(x, x, 0);
    }
}

/* Runs the program on `ring` and on GMP, from a random full-size value, and closes the ring. */
static void assert_agrees_with_gmp(struct ring *ring, uint64_t p)
{
    struct error err;
    struct ring *rings[] = {ring, ring_open(NULL, p, &(struct ring_options){0}, &err)};
    struct residue *x[2], *y[2];
    struct multiplicand *m[2], *n[2];
    mpz_t start;
    mpz_init(start);
    mpz_urandomb(start, seeded, p);
    for (int i = 0; i < 2; i++) {
        x[i] = residue_new(rings[i], &err), y[i] = residue_new(rings[i], &err);
        m[i] = multiplicand_new(rings[i], &err), n[i] = multiplicand_new(rings[i], &err);
        assert_ok(x[i] && y[i] && m[i] && n[i], &err);
        residue_set(y[i], start);
    }
    mpz_clear(start);

    assert_same(y[0], y[1]);
    for (int step = 0; step < STEPS; step++) {
        for (int i = 0; i < 2; i++)
            run_step(step, p, x[i], y[i], m[i], n[i]);
        assert_same(x[0], x[1]);
    }
    assert_int_equal(residue_equal(x[0], x[0], &err), 1);
    assert_int_equal(residue_equal(x[0], y[0], &err), 0);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);
    ring_close(rings[0]);
    ring_close(rings[1]);
}

static struct ring *open_as(const char *shape, uint64_t p, bool guarded)
{
    struct error err;
    struct ring *ring = ring_open(test_device(), p,
                                  &(struct ring_options){.shape = shape, .guarded = guarded}, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_shape(ring), shape);
    return ring;
}

static struct shape_name planned_name(const struct field *field, uint64_t length)
{
    struct shape shape;
    assert_true(plan_exact_length(&shape, &test_device()->info, field, length));
    return shape_name(&shape);
}

/* The guards must find nothing amiss in any operation. */
static void test_both_ends(const char *name)
{
    struct shape shape;
    assert_true(shape_parse(name, &shape));
    const struct range range = ladder_range(shape.field, shape_length(&shape));
    assert_agrees_with_gmp(open_as(name, range.least, true), range.least);
    assert_agrees_with_gmp(open_as(name, range.most, true), range.most);
}

/* Long runs of ones and zeros make carries that cross many words, limbs and runs of limbs. */
static void values_come_back_as_they_were_set(void **state)
{
    mpz_t value, got;
    mpz_inits(value, got, NULL);
    for (uint64_t p = 20479; p <= 20481; p++) {
        struct error err;
        struct ring *ring = ring_open(test_device(), p, &(struct ring_options){0}, &err);
        assert_ok(ring, &err);
        struct residue *x = residue_new(ring, &err);
        for (unsigned i = 0; i < 100; i++) {
            if (i < 2)
                mersenne_number(value, i * p);
            else
                mpz_rrandomb(value, seeded, i % 2 ? p : p * i / 100);
            residue_set(x, value);
            assert_ok(residue_get(got, x, &err) == 0, &err);
            mersenne_reduce(value, p);
            assert_int_equal(mpz_cmp(got, value), 0);
        }
        ring_close(ring);
    }
    mpz_clears(value, got, NULL);
}

static void short_lengths_agree_with_gmp(void **state)
{
    for (size_t i = 0; i < FIELDS; i++)
        for (uint64_t length = 0; (length = ladder_next(fields[i], length)) <= 2048;)
            test_both_ends(planned_name(fields[i], length).text);
}

/* Between them: every prime radix, four stages, outer passes, strands, several laps, a thread count
 * that divides nothing, derived twiddles, stamped points, fetching ahead, twiddles left in global
 * memory, a kernel for each operation, rounds; real roots before the core and within it; and bands.
 */
static void variants_agree_with_gmp(void **state)
{
    static const char *const names[] = {
        "FP64/3.16.1.8,48x1,0,0,0/5.3.2.4,12x1,0,1,0/3,5,0,1,0,0",
        "FP64/7.2.3.4,20x1,0,1,0/11.2.1.4,22x1,0,0,0/1,4,0,0,0,0",
        "FP64/16.4.1.4,32x1,0,0,3/9.2.1.8,18x1,0,0,4/1,1,0,0,1,1",
        "M61/4.2.2.4,8x1,0,1,0/5.3.2.4,12x1,0,1,0/2,5,0,1,0,0",
        "M61/2.2.1.8,4x1,0,0,0/16.2.1.7,20x1,0,0,0/2,4,0,0,0,0",
        "FP64/6.4.2.4,20x1r3,0,1,0/4.3.2.4,12x1r2,0,1,0/1,2,0,0,1,0",
        "M61+FP32/4.2.2.4,8x1r2,0,0,0/6.3.2.4,12x1r3,0,0,0/1,3,0,0,2,1",
        "M61+M31/4.2.2.4,8x1r2,0,0,0/2.6.1.3,12x1,0,1,0/2,3,0,0,0,0",
        "M61+M31+FP32/4.2.2.4,8x1r2,0,0,0/14.2.1.4,12x1,0,1,0/1,4,0,0,0,0",
        "M61+FP32/4.4.1.8,12x1r4,0,1,0/4.2.1.5,8x1,0,1,0/2,2,0,0,0,0",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        test_both_ends(names[i]);
}

static void assert_overflow_is_reported(const struct field *field, uint64_t length)
{
    /* Every digit near its largest makes a product sqrt(N) times the usual. */
    const uint64_t bits = (uint64_t)ceil(field->max_bits(length)) - 1, p = length * bits + 1;
    struct error err;
    struct ring *ring = open_as(planned_name(field, length).text, p, false);
    mpz_t value;
    mpz_init(value);
    uint64_t *digits = memory_new(length, sizeof *digits);
    for (uint64_t word = 0; word < length; word++)
        digits[word] = (1ul << (bits - 1)) - 1 - word % 3;
    mpz_import(value, length, -1, sizeof *digits, 0, 64 - bits, digits);
    free(digits);
    mpz_mul_2exp(value, value, 1); /* the first word has the odd bit */
    struct residue *x = residue_new(ring, &err);
    residue_set(x, value);
    residue_square(x, x, 1);
    assert_int_equal(ring_wait(ring, &err), RING_INEXACT);
    residue_set_ui(x, 3);
    residue_square(x, x, 70);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);
    mpz_clear(value);
    ring_close(ring);
}

static void regular_values_that_overflow_are_reported(void **state)
{
    assert_overflow_is_reported(&fp64_field, 2048);
    assert_overflow_is_reported(&integer_field, 2048);
    assert_overflow_is_reported(&m31_field, 2048);
    /* At shorter lengths its words are limited by their size, and have room to spare. */
    assert_overflow_is_reported(&fp32_field, 65536);
    assert_overflow_is_reported(&triple_field, 65536);
}

static void assert_has_a_plan(const struct device_info *device, uint64_t local_memory,
                              const struct field *field, uint64_t p)
{
    struct plans plans;
    plan_shapes(&plans, device, field, (struct demand){p}, false);
    assert_true(plans.count > 0);
    struct shape parsed, *shape = &plans.shapes[0];
    assert_true(shape_parse(shape_name(shape).text, &parsed));
    assert_true(ladder_serves(field, shape_length(shape), (struct demand){p}));
    assert_true(shape_local_memory(shape, &shape->rows) <= local_memory);
    assert_true(shape_local_memory(shape, &shape->columns) <= local_memory);
    assert_true(shape->rows.threads <= device->max_group_size);
    assert_true(shape->columns.threads <= device->max_group_size);
    assert_int_equal(shape->overlap != OVERLAP_NONE,
                     device->family->ptx == PTX_OVERLAP && shape->outer == 1);
}

static void every_exponent_has_a_plan_that_fits(void **state)
{
    for (size_t i = 0; i < POSED_CARDS; i++) {
        const struct device_info device = posed_card(i);
        const uint64_t local_memory = MAX(device.local_memory, device.extended_local_memory);
        for (size_t f = 0; f < FIELDS; f++)
            for (uint64_t p = 1200000000 - 5000000 * i; p >= MIN_DEVICE_EXPONENT; p -= p / 7)
                assert_has_a_plan(&device, local_memory, fields[f], p);
    }
}

static void two_sweeps_suffice_to_200_million_in_48_kib(void **state)
{
    struct device_info device;
    assert_true(posed_card_named("least", &device));
    device.local_memory = 48 << 10;
    for (enum transform_choice choice = TRANSFORM_FP64; choice <= TRANSFORM_INTEGER; choice++)
        for (uint64_t p = 200000000; p >= 20000000; p -= p / 20) {
            struct plans plans[FIELDS];
            assert_true(plan_fields(plans, &device, choice, (struct demand){p}, true) > 0);
            assert_int_equal(plans[0].shapes[0].outer, 1);
        }
}

static const struct field *first_field(const struct device_info *device)
{
    struct plans plans[FIELDS];
    assert_true(plan_fields(plans, device, TRANSFORM_AUTO, (struct demand){147800021}, false) > 0);
    return plans[0].shapes[0].field;
}

static void a_card_with_slow_fp64_or_none_starts_on_integers(void **state)
{
    struct device_info device;
    assert_true(posed_card_named("7900", &device));
    assert_false(first_field(&device)->needs_fp64);
    assert_true(posed_card_named("MI300X", &device));
    assert_true(first_field(&device)->needs_fp64);
    device.has_fp64 = false;
    assert_false(first_field(&device)->needs_fp64);
}

static void a_strained_length_counts_in_the_other_integer_field(void **state)
{
    const struct demand demand = {150000000, (6144 << 10) + 1, .min_length_field = "M61+FP32"};
    assert_int_equal(ladder_first(&fp32_field, demand), 7168 << 10);
    assert_int_equal(ladder_first(&integer_field, demand), 9216 << 10);
    assert_int_equal(ladder_first(&fp64_field, demand), 8192 << 10);
}

static void long_lengths_are_close_together(void **state)
{
    for (uint64_t length = 2 << 20, next = 0; (next = ladder_next(&fp64_field, length));
         length = next)
        assert_true((double)next < 1.07 * (double)length);
}

static void malformed_shapes_are_refused(void **state)
{
    static const char *const names[] = {
        "",
        "FP64",
        "FP/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0",
        "FP64/2.3.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0",
        "FP64/2.4.1.4,0x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0",
        "FP64/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,3,0,0,0,0",
        "FP64/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/99,1,0,0,0,0",
        "FP64/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0,",
        "FP64/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/2,1,0,0,1,0",
        "M61/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,1,0",
        "FP64/2.4.1.4,8x1r3,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0",
        "FP64/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,3,0",
        "FP64/2.4.1.4,8x1,0,0,0/4.3.1.3,8x1,0,0,0/1,1,0,0,0,0",
        "M61/3.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0",
        "M61/2.4.1.4,8x1,0,0,0/9.3.1.4,8x1,0,0,0/1,1,0,0,0,0",
    };
    struct shape shape;
    assert_true(shape_parse("FP64/2.4.1.4,8x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0", &shape));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_false(shape_parse(names[i], &shape));
}

/* An argument picks tests by name, with * for any text. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    gmp_randinit_default(seeded);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_come_back_as_they_were_set),
        cmocka_unit_test(short_lengths_agree_with_gmp),
        cmocka_unit_test(variants_agree_with_gmp),
        cmocka_unit_test(regular_values_that_overflow_are_reported),
        cmocka_unit_test(every_exponent_has_a_plan_that_fits),
        cmocka_unit_test(two_sweeps_suffice_to_200_million_in_48_kib),
        cmocka_unit_test(a_card_with_slow_fp64_or_none_starts_on_integers),
        cmocka_unit_test(a_strained_length_counts_in_the_other_integer_field),
        cmocka_unit_test(long_lengths_are_close_together),
        cmocka_unit_test(malformed_shapes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
