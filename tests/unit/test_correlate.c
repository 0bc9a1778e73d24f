/* Sums of products in transformed form, against GMP. */
#include "base/memory.h"
#include "gpu/residue/transform/plan.h"
#include "tests/support/support.h"

/* Several launches each way, and a partial one at each end. */
enum { TERMS = 131, COUNT = CORRELATE_BATCH + 3, INPUTS = 2 * TERMS + COUNT - 1 };

/* The window opens with zeros, enough of them for a launch to be left out. */
static void correlate(mpz_t sums[COUNT], struct ring *ring, uint64_t p)
{
    struct error err;
    struct residue *x = residue_new(ring, &err), *one = residue_new(ring, &err);
    struct multiplicand *m[INPUTS + COUNT];
    gmp_randstate_t seeded;
    gmp_randinit_default(seeded);
    for (size_t i = 0; i < COUNT_OF(m); i++) {
        assert_ok(m[i] = multiplicand_new(ring, &err), &err);
        mpz_urandomb(sums[0], seeded, p - 1);
        residue_set(x, sums[0]);
        multiplicand_set(m[i], x);
        if (i >= TERMS && i < TERMS + 64)
            m[i] = NULL;
    }
    gmp_randclear(seeded);

    multiplicand_correlate(m + INPUTS, COUNT, m, TERMS, m + TERMS);
    residue_set_ui(one, 1);
    for (size_t k = 0; k < COUNT; k++) {
        residue_multiply_by(x, one, m[INPUTS + k]);
        assert_ok(residue_get(sums[k], x, &err) == 0, &err);
    }
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);
    ring_close(ring);
}

/* At the highest exponent for which the length takes so many terms. */
static void assert_agrees_with_gmp(const struct field *field, uint64_t length, const char *shape)
{
    struct demand demand = {.exponent = (uint64_t)(field->max_bits(length) * (double)length),
                            .terms = TERMS};
    while (!ladder_serves(field, length, demand))
        demand.exponent--;
    const struct ring_options options = {.terms = TERMS, .guarded = true, .shape = shape};

    mpz_t sums[2][COUNT];
    for (int i = 0; i < 2; i++) {
        struct error err;
        struct ring *ring = ring_open(i ? NULL : test_device(), demand.exponent, &options, &err);
        assert_ok(ring, &err);
        assert_int_equal(ring_length(ring), i ? 0 : length);
        for (size_t k = 0; k < COUNT; k++)
            mpz_init(sums[i][k]);
        correlate(sums[i], ring, demand.exponent);
    }
    for (size_t k = 0; k < COUNT; k++) {
        assert_int_equal(mpz_cmp(sums[0][k], sums[1][k]), 0);
        mpz_clears(sums[0][k], sums[1][k], NULL);
    }
}

static void each_field_agrees_with_gmp(void **state)
{
    for (size_t i = 0; i < FIELDS; i++) {
        struct shape shape;
        assert_true(plan_exact_length(&shape, &test_device()->info, fields[i], 2048));
        assert_agrees_with_gmp(fields[i], 2048, shape_name(&shape).text);
    }
}

static void four_stages_and_outer_passes_agree_with_gmp(void **state)
{
    const char *name = "FP64/3.2.1.4,12x1,0,1,0/3.2.2.4,12x1,0,1,0/3,1,0,0,0,0";
    struct shape shape;
    assert_true(shape_parse(name, &shape));
    assert_agrees_with_gmp(shape.field, shape_length(&shape), name);
}

static void stamped_points_agree_with_gmp(void **state)
{
    assert_agrees_with_gmp(&fp64_field, 3072,
                           "FP64/3.4.1.4,12x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,1,0");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_field_agrees_with_gmp),
        cmocka_unit_test(stamped_points_agree_with_gmp),
        cmocka_unit_test(four_stages_and_outer_passes_agree_with_gmp),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
