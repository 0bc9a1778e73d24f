/* Batches on the sweeps agree with plain integers, for random operations on random members. */
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/batch.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/support.h"

enum { COUNT = 12, OPERATIONS = 60 };
enum store { X, A, B, M, N, STORES };

struct rig {
    struct ring *ring;
    uint64_t exponent;
    gmp_randstate_t random;
    struct batch stores[STORES];
    mpz_t expected[STORES][COUNT];
};

/* A batch, and the store that it is of. */
struct pick {
    enum store store;
    struct batch members;
};

static size_t below(struct rig *rig, size_t limit)
{
    return gmp_urandomm_ui(rig->random, limit);
}

static struct pick pick(struct rig *rig, enum store store, size_t count, bool is_source)
{
    const struct batch all = rig->stores[store];
    const struct batch ways[] = {
        batch_part(all, COUNT - count, count),
        batch_spaced(all, COUNT - 1, count, -1),
        batch_part(batch_grid(all, 0, 3, 4, 4, 1), (COUNT - count) / 2, count),
        batch_member(all, below(rig, COUNT)),
        batch_part(batch_grid(all, 2, 2, 0, 6, 1), 0, count),
    };
    return (struct pick){store, ways[below(rig, is_source ? 5 : 3)]};
}

static mpz_ptr expected(struct rig *rig, struct pick from, size_t i)
{
    return rig->expected[from.store][batch_index(from.members, from.members.count > 1 ? i : 0)];
}

struct operand {
    struct pick a, b;
    int sign;
};

static struct operand pick_operand(struct rig *rig, enum store a, enum store b, size_t count)
{
    return (struct operand){pick(rig, a, count, true), pick(rig, b, count, true),
                            (int)below(rig, 3) - 1};
}

static struct sum sum_of(struct operand of)
{
    if (of.sign == 0)
        return just(of.a.members);
    return (of.sign > 0 ? plus : minus)(of.a.members, of.b.members);
}

static void evaluate(struct rig *rig, mpz_t value, struct operand of, size_t i)
{
    mpz_mul_si(value, expected(rig, of.b, i), of.sign);
    mpz_add(value, value, expected(rig, of.a, i));
}

enum operation { ADD, SQUARE, MULTIPLY, MULTIPLY_BY, PREPARE, RESTORE, KINDS };

static void operate(struct rig *rig, enum operation operation)
{
    const size_t count = 1 + below(rig, COUNT);
    const enum store own = below(rig, 3), next = (own + 1) % 3, last = (own + 2) % 3;
    const struct pick x = pick(rig, operation == PREPARE ? M + own % 2 : own, count, false);
    struct operand a = pick_operand(rig, next, last, count),
                   b = pick_operand(rig, last, next, count);
    if (operation != PREPARE && below(rig, 2))
        *(below(rig, 2) ? &a.a : &a.b) = x;
    if (operation == MULTIPLY_BY)
        b = pick_operand(rig, M, N, count);
    if (operation == RESTORE)
        a = (struct operand){pick(rig, M, count, true), x};
    if (operation == SQUARE)
        b = a;

    if (operation == ADD)
        batch_add(x.members, sum_of(a));
    else if (operation == SQUARE)
        batch_square(x.members, sum_of(a));
    else if (operation == MULTIPLY)
        batch_multiply(x.members, sum_of(a), sum_of(b));
    else if (operation == MULTIPLY_BY)
        batch_multiply_by(x.members, sum_of(a), sum_of(b));
    else if (operation == PREPARE)
        batch_prepare(x.members, sum_of(a));
    else
        batch_restore(x.members, a.a.members);

    mpz_t left, right;
    mpz_inits(left, right, NULL);
    for (size_t i = 0; i < count; i++) {
        evaluate(rig, left, a, i);
        evaluate(rig, right, b, i);
        if (operation >= SQUARE && operation <= MULTIPLY_BY)
            mpz_mul(left, left, right);
        mersenne_reduce(left, rig->exponent);
        mpz_set(expected(rig, x, i), left);
    }
    mpz_clears(left, right, NULL);
}

static void assert_as_expected(struct rig *rig, enum store store)
{
    struct error err;
    mpz_t got[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        mpz_init(got[i]);
    assert_ok(batch_get(got, batch_spaced(rig->stores[store], COUNT - 1, COUNT, -1), &err) == 0,
              &err);
    for (size_t i = 0; i < COUNT; i++) {
        assert_true(mpz_cmp(got[i], rig->expected[store][COUNT - 1 - i]) == 0);
        mpz_clear(got[i]);
    }
}

static void exercise(struct device *device, uint64_t exponent, struct ring_options options)
{
    struct error err;
    options.terms = 16;
    options.guarded = true;
    struct rig rig = {ring_open(device, exponent, &options, &err), exponent};
    assert_ok(rig.ring, &err);
    if (options.shape)
        assert_string_equal(ring_shape(rig.ring), options.shape);
    gmp_randinit_default(rig.random);
    gmp_randseed_ui(rig.random, exponent);
    for (enum store store = X; store < STORES; store++) {
        assert_ok(batch_new(&rig.stores[store], rig.ring, COUNT, &err) == 0, &err);
        for (size_t i = 0; i < COUNT; i++) {
            mpz_init(rig.expected[store][i]);
            if (store < M)
                mpz_urandomb(rig.expected[store][i], rig.random, exponent - 200 * i);
        }
        if (store < M)
            batch_set(rig.stores[store], rig.expected[store]);
    }

    for (size_t i = 0; i < OPERATIONS; i++) {
        operate(&rig, (KINDS - 2 + i) % KINDS);
        for (enum store store = X; store < M && i % KINDS == KINDS - 1; store++)
            assert_as_expected(&rig, store);
    }
    assert_int_equal(ring_wait(rig.ring, &err), RING_SOUND);

    for (enum store store = X; store < STORES; store++)
        for (size_t i = 0; i < COUNT; i++)
            mpz_clear(rig.expected[store][i]);
    gmp_randclear(rig.random);
    ring_close(rig.ring);
}

static void on_the_host(void **state)
{
    exercise(NULL, 4423, (struct ring_options){.batch = COUNT});
}

static void in_launches_of_several_members(void **state)
{
    exercise(test_device(), 20011,
             (struct ring_options){
                 .batch = 5, .shape = "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,1,0"});
}

static void in_a_field_of_two_halves(void **state)
{
    exercise(test_device(), 36007,
             (struct ring_options){
                 .batch = 5, .shape = "M61+M31/2.2.1.4,4x1,0,0,0/2.4.1.4,8x1,0,0,0/1,2,0,0,0,0"});
}

static void one_by_one_with_outer_passes(void **state)
{
    exercise(
        test_device(), 20011,
        (struct ring_options){.shape = "FP64/2.2.1.4,4x1,0,1,0/2.2.1.4,4x1,0,1,0/2,1,0,0,0,0"});
}

static void too_large_a_batch_leaves_the_ring_usable(void **state)
{
    struct error err;
    struct ring *ring = ring_open(NULL, 127, &(struct ring_options){0}, &err);
    struct batch x;
    assert_int_equal(batch_new(&x, ring, ring_largest_batch(ring) + 1, &err), -1);
    assert_int_equal(err.kind, ERROR_MEMORY);
    assert_ok(batch_new(&x, ring, 2, &err) == 0, &err);
    ring_close(ring);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_host),
        cmocka_unit_test(in_launches_of_several_members),
        cmocka_unit_test(in_a_field_of_two_halves),
        cmocka_unit_test(one_by_one_with_outer_passes),
        cmocka_unit_test(too_large_a_batch_leaves_the_ring_usable),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
