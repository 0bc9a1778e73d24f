/* Products and values of polynomials over batches, against their definitions. */
#include "base/memory.h"
#include "gpu/polynomial/evaluator.h"
#include "gpu/polynomial/fold.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/numbers.h"
#include "tests/support/support.h"

static struct ring *open_ring(struct device *device, uint64_t p, size_t n)
{
    struct error err;
    const struct ring_options options = {.terms = evaluator_needs(n).terms, .batch = 16};
    struct ring *ring = ring_open(device, p, &options, &err);
    assert_ok(ring, &err);
    return ring;
}

static void folds_take_in_every_entry(void **state)
{
    enum { P = 127, SETS = 3 };
    struct ring *ring = open_ring(NULL, P, 1);
    for (size_t n = 1; n < 20; n++) {
        const struct numbers x = numbers_random(n * SETS, P);
        const struct batch batch = numbers_as_residues(ring, x);
        fold_product(batch, SETS);
        for (size_t i = SETS; i < x.count; i++) {
            mpz_mul(x.at[i % SETS], x.at[i % SETS], x.at[i]);
            mersenne_reduce(x.at[i % SETS], P);
        }
        assert_batch_holds(batch_part(batch, 0, SETS), x.at);
        numbers_free(x);
    }
    ring_close(ring);
}

/* values[i] *= each root of its set - points[i]. */
static void multiply_by_differences(struct numbers values, struct numbers points,
                                    struct numbers roots, size_t sets, uint64_t p)
{
    mpz_t difference;
    mpz_init(difference);
    for (size_t i = 0; i < values.count; i++)
        for (size_t j = i % sets; j < roots.count; j += sets) {
            mpz_sub(difference, roots.at[j], points.at[i]);
            mpz_mul(values.at[i], values.at[i], difference);
            mersenne_reduce(values.at[i], p);
        }
    mpz_clear(difference);
}

/* `blocks` has the counts of roots, and ends in 0. */
static void assert_evaluates(struct ring *ring, uint64_t p, size_t n, size_t sets,
                             const size_t *blocks)
{
    struct error err;
    struct evaluator *evaluator = evaluator_open(ring, n, sets, &err);
    assert_ok(evaluator, &err);
    const struct numbers points = numbers_random(n * sets, p), values = numbers_new(n * sets);
    for (size_t i = 0; i < values.count; i++)
        mpz_set_ui(values.at[i], 1);
    struct batch x = numbers_as_residues(ring, points), sums;
    evaluator_set_points(evaluator, x);
    for (; *blocks; blocks++) {
        const struct numbers roots = numbers_random(*blocks * sets, p);
        batch_set(batch_part(x, 0, roots.count), roots.at);
        evaluator_add_roots(evaluator, x, *blocks);
        multiply_by_differences(values, points, roots, sets, p);
        numbers_free(roots);
    }

    assert_ok(batch_new(&sums, ring, sets, &err) == 0, &err);
    evaluator_sum_values(evaluator, sums, x);
    evaluator_get_values(evaluator, x);
    assert_batch_holds(x, values.at);
    fold_sum(x, sets);
    assert_ok(batch_get(values.at, sums, &err) == 0, &err);
    assert_batch_holds(batch_part(x, 0, sets), values.at);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);

    evaluator_close(evaluator);
    batch_free(&x);
    batch_free(&sums);
    numbers_free(points);
    numbers_free(values);
}

static void values_are_right_for_trees_of_every_shape(void **state)
{
    enum { P = 89 };
    struct ring *ring = open_ring(NULL, P, 70);
    for (size_t n = 1; n <= 70; n++) {
        assert_evaluates(ring, P, n, 1 + n % 3, (const size_t[]){n, n, 1 + n / 3, n, 0});
        assert_evaluates(ring, P, n, 2, (const size_t[]){1, 1 + n / 2, 0});
    }
    assert_evaluates(ring, P, 5, 1, (const size_t[]){0});
    ring_close(ring);
}

static void values_are_right_on_the_device(void **state)
{
    enum { P = 40009, N = 21 };
    struct ring *ring = open_ring(test_device(), P, N);
    assert_evaluates(ring, P, N, 2, (const size_t[]){N, 5, 0});
    ring_close(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folds_take_in_every_entry),
        cmocka_unit_test(values_are_right_for_trees_of_every_shape),
        cmocka_unit_test(values_are_right_on_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
