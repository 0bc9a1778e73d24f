/* Stage 2 of ECM: what it covers, what it catches, and how it plans. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/device/launcher.h"
#include "gpu/ecm/stage2_pass.h"
#include "gpu/number/primes.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/numbers.h"
#include "tests/support/support.h"

/* 2^41 - 1 = 13367 * 164511353. */
enum { SMALL_EXPONENT = 41, SMALL_FACTOR = 13367 };

static gmp_randstate_t dice;

/* Any four numbers are a point on a curve, or on its twist. */
static struct curve *random_curves(size_t count, uint64_t exponent, uint64_t b1)
{
    struct curve *curves = memory_new(count, sizeof *curves);
    for (struct curve *curve = curves; curve < curves + count; curve++) {
        mpz_ptr numbers[] = {curve->a24, curve->c24, curve->x, curve->z};
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            mpz_init(numbers[i]);
            mpz_urandomb(numbers[i], dice, exponent - 1);
        }
        mpz_init_set_ui(curve->product, 1);
        curve->covered = b1;
    }
    return curves;
}

static void free_curves(struct curve *curves, size_t count)
{
    for (struct curve *curve = curves; curve < curves + count; curve++)
        mpz_clears(curve->a24, curve->c24, curve->x, curve->z, curve->product, NULL);
    free(curves);
}

/* The reference: a ladder in plain integers, mod any m. */
struct plain {
    mpz_t x, z;
};

static void plain_multiply(mpz_t x, mpz_t z, const struct curve *curve, uint64_t k, const mpz_t m)
{
    struct plain r[2];
    mpz_t u, v, w;
    mpz_inits(r[0].x, r[0].z, r[1].x, r[1].z, u, v, w, NULL);
    mpz_set_ui(r[0].x, 1);
    mpz_set(r[1].x, curve->x);
    mpz_set(r[1].z, curve->z);
    for (int bit = 63 - __builtin_clzll(k); bit >= 0; bit--) {
        struct plain *doubled = &r[k >> bit & 1], *summed = &r[1 - (k >> bit & 1)];
        mpz_mul(u, r[0].x, r[1].x);
        mpz_submul(u, r[0].z, r[1].z);
        mpz_mul(v, r[0].x, r[1].z);
        mpz_submul(v, r[0].z, r[1].x);
        mpz_mul(u, u, u);
        mpz_mul(v, v, v);
        mpz_mul(summed->x, u, curve->z);
        mpz_mul(summed->z, v, curve->x);

        mpz_mul(w, doubled->x, doubled->z);
        mpz_mul_ui(w, w, 4);
        mpz_sub(v, doubled->x, doubled->z);
        mpz_mul(v, v, v);
        mpz_add(u, v, w);
        mpz_mul(v, v, curve->c24);
        mpz_mul(doubled->x, u, v);
        mpz_addmul(v, w, curve->a24);
        mpz_mul(doubled->z, v, w);
        for (int i = 0; i < 2; i++) {
            mpz_mod(r[i].x, r[i].x, m);
            mpz_mod(r[i].z, r[i].z, m);
        }
    }
    mpz_set(x, r[0].x);
    mpz_set(z, r[0].z);
    mpz_clears(r[0].x, r[0].z, r[1].x, r[1].z, u, v, w, NULL);
}

/* Makes the curve's point, mod f, one of that prime order, and leaves it random mod the rest. */
static void plant_order(struct curve *curve, uint64_t order, unsigned long f, uint64_t exponent)
{
    mpz_t modulus, x, z;
    mpz_inits(modulus, x, z, NULL);
    mpz_set_ui(modulus, f);
    mpz_ptr numbers[] = {curve->a24, curve->c24, curve->x, curve->z};
    for (;;) {
        for (size_t i = 0; i < COUNT_OF(numbers); i++)
            mpz_urandomb(numbers[i], dice, exponent - 1);
        /* A curve has about f + 1 points, and four divides their number. */
        const uint64_t cofactor = 4 * ((f + 1 + 2 * order) / (4 * order));
        plain_multiply(x, z, curve, cofactor, modulus);
        if (mpz_sgn(x) == 0 || mpz_sgn(z) == 0)
            continue;
        mpz_addmul_ui(x, curve->x, f);
        mpz_addmul_ui(z, curve->z, f);
        mpz_swap(curve->x, x);
        mpz_swap(curve->z, z);
        mersenne_reduce(curve->x, exponent);
        mersenne_reduce(curve->z, exponent);
        plain_multiply(x, z, curve, order, modulus);
        if (mpz_sgn(z) == 0 && mpz_sgn(x) != 0)
            break;
    }
    mpz_clears(modulus, x, z, NULL);
}

/* Whether some curve mod f has 4 k times that many points. */
static bool can_be_planted(uint64_t order, unsigned long f)
{
    const int64_t points = (int64_t)(4 * order * ((f + 1 + 2 * order) / (4 * order)));
    const int64_t trace = points - (int64_t)f - 1;
    return trace * trace < 3 * (int64_t)f;
}

static struct ecm_costs costs_of(uint64_t exponent, size_t registers, size_t full_batch)
{
    const uint64_t size = exponent / 8 + 4 * sizeof(mpz_t);
    return (struct ecm_costs){exponent, 1e-7, full_batch, size, registers * size};
}

static unsigned run(struct device *device, const struct ecm_costs *costs, struct curve *curves,
                    size_t count, uint64_t b1, uint64_t b2)
{
    struct error err;
    struct guard guard = {device, costs->exponent};
    struct ecm_stage2 *stage2 = ecm_stage2_open(&guard, costs, curves, count, b1, b2, &err);
    assert_ok(stage2, &err);
    int rc = 0;
    while (rc == 0)
        rc = ecm_stage2_advance(stage2, 0, &err);
    assert_ok(rc == 1, &err);
    assert_true(ecm_stage2_fraction(stage2) == 1);
    ecm_stage2_close(stage2);
    return result_error_total(&guard.errors);
}

/* Each curve has a point of another prime order, and is finished by as many passes as it takes. */
static void every_prime_order_within_the_bounds_is_found(void **state)
{
    enum { LAST = 3400, MOST = 500 };
    struct curve *curves = random_curves(MOST, SMALL_EXPONENT, 0);
    uint64_t orders[MOST];
    size_t count = 0;
    struct primes *primes = primes_open(2, LAST);
    for (uint64_t order; (order = primes_next(primes));) {
        if (!can_be_planted(order, SMALL_FACTOR))
            continue;
        plant_order(&curves[count], order, SMALL_FACTOR, SMALL_EXPONENT);
        orders[count++] = order;
    }
    primes_close(primes);
    assert_true(count > 60);

    for (int round = 0; round < 12; round++) {
        const uint64_t b1 = round % 2 ? 2 : orders[gmp_urandomm_ui(dice, count - 1)] - 1;
        uint64_t b2 = 0;
        while (b2 <= b1)
            b2 = orders[gmp_urandomm_ui(dice, count)];
        for (size_t i = 0; i < count; i++) {
            mpz_set_ui(curves[i].product, 1);
            curves[i].covered = b1;
        }
        const struct ecm_costs costs = costs_of(SMALL_EXPONENT, 300U << round / 2, 1 + round);
        assert_int_equal(run(NULL, &costs, curves, count, b1, b2), 0);
        for (size_t i = 0; i < count; i++) {
            assert_true(curves[i].covered >= b2);
            bool is_due = orders[i] > b1 && orders[i] <= curves[i].covered;
            if (is_due && !mpz_divisible_ui_p(curves[i].product, SMALL_FACTOR))
                fail_msg("%" PRIu64 " is missed in (%" PRIu64 ", %" PRIu64 "]", orders[i], b1, b2);
        }
    }
    free_curves(curves, MOST);
}

static void babies_and_giants_meet_every_prime(void **state)
{
    for (int round = 0; round < 200; round++) {
        const uint64_t from = 1 + gmp_urandomm_ui(dice, 1UL << (1 + round % 40));
        const uint64_t to = from + 1 + gmp_urandomm_ui(dice, 1UL << round % 18);
        const struct ecm_costs costs = costs_of(1000, 200 + gmp_urandomm_ui(dice, 20000), 4);
        const struct ecm_plan plan = ecm_plan_choose(&costs, NULL, 3, from, to);
        const uint64_t first = ecm_plan_first_giant(&plan, from);

        size_t babies = 0;
        for (uint64_t j = 1; j < 6 * plan.side; j++)
            babies += ecm_plan_is_baby(&plan, j);
        assert_int_equal(babies, plan.degree - 1);

        struct primes *primes = primes_open(from, ecm_plan_reach(&plan, from));
        for (uint64_t prime; (prime = primes_next(primes));) {
            const uint64_t m = (prime + plan.stride / 2) / plan.stride;
            const uint64_t j = (uint64_t)llabs((long long)(prime - m * plan.stride));
            assert_true(j <= 6 * plan.side - 5);
            assert_true(m == 0 || (m >= first && m < first + plan.blocks * plan.block));
            assert_true(m == 0 || ecm_plan_is_baby(&plan, j));
        }
        primes_close(primes);
    }
}

static void run_pass(struct device *device, uint64_t exponent, const struct ecm_plan *plan,
                     const struct curve *curves, mpz_t *products)
{
    struct error err;
    const struct ring_options options = {.terms = plan->terms, .batch = plan->degree * plan->sets};
    struct ring *ring = ring_open(device, exponent, &options, &err);
    assert_ok(ring, &err);
    assert_true(!device || ring_length(ring) > 0);
    struct pass *pass = pass_open(ring, exponent, plan, &err);
    assert_ok(pass, &err);
    pass_begin(pass, curves, curves->covered);
    for (size_t step = 0; ecm_plan_part_at(plan, step) != PARTS; step++)
        pass_step(pass, step);
    assert_int_equal(pass_read(pass, products, &err), 1);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);
    pass_close(pass);
    ring_close(ring);
}

static void the_device_agrees_with_gmp(void **state)
{
    enum { EXPONENT = 1277, SETS = 3 };
    const struct ecm_plan plan = ecm_plan_of(420, 3, SETS);
    struct curve *curves = random_curves(SETS, EXPONENT, 100000);
    const struct numbers on_device = numbers_new(SETS), on_host = numbers_new(SETS);
    run_pass(test_device(), EXPONENT, &plan, curves, on_device.at);
    run_pass(NULL, EXPONENT, &plan, curves, on_host.at);
    for (size_t s = 0; s < SETS; s++)
        assert_true(mpz_sgn(on_host.at[s]) > 0 && mpz_cmp(on_device.at[s], on_host.at[s]) == 0);
    numbers_free(on_device);
    numbers_free(on_host);
    free_curves(curves, SETS);
}

static struct launcher real_launcher;
static struct buffer *first_table;

static struct buffer *allocate_noted(struct launcher *launcher, size_t size, const void *data,
                                     struct error *err)
{
    struct buffer *buffer = real_launcher.allocate(launcher, size, data, err);
    if (data && !first_table)
        first_table = buffer;
    return buffer;
}

/* No identity would show it: it spoils both products alike, and leaves a zero as it is. */
static void a_table_that_goes_wrong_as_a_pass_ends_is_seen(void **state)
{
    enum { EXPONENT = 21701 };
    struct error err;
    struct launcher *launcher = test_device()->opencl;
    real_launcher = *launcher;
    launcher->allocate = allocate_noted;
    struct ring *ring = ring_open(test_device(), EXPONENT, &(struct ring_options){0}, &err);
    *launcher = real_launcher;
    assert_ok(ring, &err);
    const struct ecm_plan plan = ecm_plan_of(42, 1, 1);
    struct pass *pass = pass_open(ring, EXPONENT, &plan, &err);
    assert_ok(pass, &err);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);

    unsigned char byte;
    assert_ok(launcher->read(launcher, &byte, first_table, 1, &err) == 0, &err);
    byte ^= 1;
    assert_ok(launcher->write(launcher, first_table, &byte, 1, &err) == 0, &err);
    const struct numbers products = numbers_new(1);
    assert_ok(pass_read(pass, products.at, &err) >= 0, &err);
    assert_int_equal(ring_wait(ring, &err), RING_CORRUPT);
    numbers_free(products);
    pass_close(pass);
    ring_close(ring);
}

/* Faults. The count of operations so far, and the one after which a bit flips: in its result, or in
 * any register at all. */
static long operations, faulty_operation = -1;
static uint64_t faulty_exponent;
static bool flips_anywhere;
static struct batch allocations[32];
static size_t allocation_count;

int __real_batch_new(struct batch *x, struct ring *ring, size_t count, struct error *err);
int __wrap_batch_new(struct batch *x, struct ring *ring, size_t count, struct error *err)
{
    const int rc = __real_batch_new(x, ring, count, err);
    if (allocation_count < COUNT_OF(allocations))
        allocations[allocation_count++] = *x;
    return rc;
}

static void perhaps_spoil(struct batch x)
{
    if (x.count == 0 || operations++ != faulty_operation)
        return;
    if (flips_anywhere)
        x = allocations[gmp_urandomm_ui(dice, allocation_count)];
    const struct batch member = batch_member(x, gmp_urandomm_ui(dice, x.count));
    mpz_t value;
    mpz_init(value);
    batch_get(&value, member, &(struct error){0});
    mpz_combit(value, gmp_urandomm_ui(dice, faulty_exponent));
    batch_set(member, &value);
    mpz_clear(value);
}

#define SPOILABLE(wrapper, name, parameters, ...)                                                  \
    void __real_##name parameters;                                                                 \
    void wrapper parameters                                                                        \
    {                                                                                              \
        __real_##name(__VA_ARGS__);                                                                \
        perhaps_spoil(x);                                                                          \
    }
SPOILABLE(__wrap_batch_copy, batch_copy, (struct batch x, struct batch a), x, a)
SPOILABLE(__wrap_batch_add, batch_add, (struct batch x, struct sum a), x, a)
SPOILABLE(__wrap_batch_square, batch_square, (struct batch x, struct sum a), x, a)
SPOILABLE(__wrap_batch_multiply, batch_multiply, (struct batch x, struct sum a, struct sum b), x, a,
          b)
SPOILABLE(__wrap_batch_multiply_by, batch_multiply_by, (struct batch x, struct sum a, struct sum m),
          x, a, m)
SPOILABLE(__wrap_batch_prepare, batch_prepare, (struct batch x, struct sum a), x, a)
SPOILABLE(__wrap_batch_restore, batch_restore, (struct batch x, struct batch m), x, m)

static void a_flipped_bit_at_any_moment_is_caught_or_harmless(void **state)
{
    enum { EXPONENT = 127, COUNT = 2, B1 = 500, B2 = 2500 };
    const struct ecm_costs costs = costs_of(EXPONENT, 1200, 8);

    /* One pass, since what is left after a fault may be planned another way, to another product. */
    const struct ecm_plan plan = ecm_plan_choose(&costs, NULL, COUNT, B1, B2);
    assert_true(plan.blocks > 1 && plan.sets == COUNT && ecm_plan_reach(&plan, B1) >= B2);
    struct curve *curves = random_curves(COUNT, EXPONENT, B1);
    operations = 0;
    assert_int_equal(run(NULL, &costs, curves, COUNT, B1, B2), 0);
    const long all = operations;
    mpz_t right[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        mpz_init_set(right[i], curves[i].product);

    log_set_level(LOG_ERR);
    long caught = 0;
    faulty_exponent = EXPONENT;
    for (long trial = 0; trial < 2 * all; trial++) {
        faulty_operation = trial / 2;
        flips_anywhere = trial % 2;
        allocation_count = 0;
        for (size_t i = 0; i < COUNT; i++) {
            mpz_set_ui(curves[i].product, 1);
            curves[i].covered = B1;
        }
        operations = 0;
        caught += run(NULL, &costs, curves, COUNT, B1, B2);
        for (size_t i = 0; i < COUNT; i++)
            if (mpz_cmp(curves[i].product, right[i]) != 0)
                fail_msg("a fault in operation %ld of %ld went unseen", faulty_operation, all);
    }
    faulty_operation = -1;
    print_message("%ld of %ld faults were caught, and the rest harmless\n", caught, 2 * all);
    assert_true(caught > all);
    for (size_t i = 0; i < COUNT; i++)
        mpz_clear(right[i]);
    free_curves(curves, COUNT);
}

static void measured_costs_serve_for_a_run(void **state)
{
    enum { EXPONENT = 521, B1 = 100, B2 = 20000 };
    struct error err;
    struct guard guard = {NULL, EXPONENT};
    struct ecm_costs costs;
    assert_ok(guard_open(&guard, &err) == 0, &err);
    assert_ok(ecm_costs_measure(&costs, &guard, 1 << 20, &err) == 0, &err);
    guard_close(&guard);
    assert_true(costs.transform > 0 && isfinite(costs.transform));

    struct curve *curve = random_curves(1, EXPONENT, B1);
    assert_int_equal(run(NULL, &costs, curve, 1, B1, B2), 0);
    assert_true(curve->covered >= B2);
    free_curves(curve, 1);
}

static void plans_keep_to_the_memory_and_gain_from_more(void **state)
{
    double before = INFINITY;
    for (size_t registers = 300; registers < 1000000; registers *= 4) {
        const struct ecm_costs costs = costs_of(60000011, registers, 1);
        const struct ecm_plan plan = ecm_plan_choose(&costs, NULL, 1, 50000, 100000000);
        assert_true(2 * ecm_plan_points(&plan) + 9 * plan.degree < registers);
        assert_true(plan.seconds <= before);
        before = plan.seconds;
    }
    const struct ecm_costs costs = costs_of(1277, 100000000, 4000);
    assert_true(isfinite(ecm_stage2_seconds(&costs, 4000, 1000000, ECM_MAX_B2)));
}

int main(int argc, char **argv)
{
    gmp_randinit_default(dice);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_prime_order_within_the_bounds_is_found),
        cmocka_unit_test(babies_and_giants_meet_every_prime),
        cmocka_unit_test(the_device_agrees_with_gmp),
        cmocka_unit_test(a_table_that_goes_wrong_as_a_pass_ends_is_seen),
        cmocka_unit_test(a_flipped_bit_at_any_moment_is_caught_or_harmless),
        cmocka_unit_test(measured_costs_serve_for_a_run),
        cmocka_unit_test(plans_keep_to_the_memory_and_gain_from_more),
    };
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    gmp_randclear(dice);
    return failures;
}
