/* Rings on channels of their own share launches, and each gets what it would alone. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/convoy.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/haul.h"
#include "tests/support/support.h"

#define SHAPE "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,32x1,0,1,0/1,1,0,0,1,0"

enum { TESTS = 4, LEGS = 5 };

static atomic_uint most_together, most_times, failing_outcome;

int __real_haul_start(struct haul *, const struct order *, size_t, unsigned, struct error *);
int __wrap_haul_start(struct haul *haul, const struct order *orders, size_t count, unsigned times,
                      struct error *err)
{
    if (count > most_together)
        most_together = (unsigned)count;
    if (times > most_times)
        most_times = times;
    return __real_haul_start(haul, orders, count, times, err);
}

int __real_haul_outcome(const struct haul *, size_t, float *, struct error *);
int __wrap_haul_outcome(const struct haul *haul, size_t seat, float *round_off, struct error *err)
{
    if (failing_outcome > 0 && --failing_outcome == 0)
        return error_set(err, ERROR_DEVICE, "a sweep stalled");
    return __real_haul_outcome(haul, seat, round_off, err);
}

struct test {
    uint64_t exponent;
    pthread_barrier_t *start;
    bool failed, is_right;
    double round_off;
};

static void square_both(struct residue *x, mpz_t expected, uint64_t exponent, uint64_t n,
                        bool triples)
{
    if (triples)
        residue_square_triple(x, x);
    else
        residue_square(x, x, n);
    for (uint64_t i = 0; i < (triples ? 1 : n); i++) {
        mpz_mul(expected, expected, expected);
        mpz_mul_ui(expected, expected, triples ? 3 : 1);
        mersenne_reduce(expected, exponent);
    }
}

/* Journeys of several lengths, of which some have triplings, and between them other work. */
static void work(struct test *test, struct ring *ring, struct residue *x, struct residue *y)
{
    struct error err;
    mpz_t expected, got;
    mpz_inits(expected, got, NULL);
    mpz_ui_pow_ui(expected, 3, test->exponent / 2);
    residue_set(x, expected);
    for (uint64_t leg = 0; leg < LEGS; leg++) {
        const uint64_t lengths[LEGS] = {HAUL + test->exponent % 50, 3, 40, 2 * HAUL, 33};
        square_both(x, expected, test->exponent, lengths[leg], false);
        for (uint64_t bits = leg % 2 ? 0 : test->exponent; bits; bits /= 2)
            square_both(x, expected, test->exponent, 1, bits % 2);
        residue_copy(y, x);
        residue_multiply(x, x, y);
        mpz_mul(expected, expected, expected);
        mersenne_reduce(expected, test->exponent);
    }
    test->failed = residue_get(got, x, &err) < 0 || ring_wait(ring, &err) != RING_SOUND;
    test->is_right = mpz_cmp(got, expected) == 0;
    test->round_off = ring_round_off(ring);
    mpz_clears(expected, got, NULL);
}

static void *test_main(void *data)
{
    struct test *test = data;
    struct error err;
    struct device *channel = device_open_channel(test_device(), &err);
    const struct ring_options options = {.in_convoy = true, .shape = SHAPE};
    struct ring *ring = ring_open(channel, test->exponent, &options, &err);
    struct residue *x = residue_new(ring, &err), *y = residue_new(ring, &err);
    pthread_barrier_wait(test->start);
    work(test, ring, x, y);
    ring_close(ring);
    device_close(channel);
    return NULL;
}

static void run_together(struct test *tests)
{
    static const uint64_t exponents[TESTS] = {20011, 20443, 21001, 21701};
    pthread_barrier_t start;
    pthread_t threads[TESTS];
    test_device();
    pthread_barrier_init(&start, NULL, TESTS);
    for (size_t i = 0; i < TESTS; i++) {
        tests[i] = (struct test){exponents[i], &start};
        assert_int_equal(pthread_create(&threads[i], NULL, test_main, &tests[i]), 0);
    }
    for (size_t i = 0; i < TESTS; i++)
        pthread_join(threads[i], NULL);
    pthread_barrier_destroy(&start);
    assert_null(test_device()->depot);
}

static void hauls_repeat_while_nobody_could_board(void **state)
{
    pthread_barrier_t start;
    pthread_barrier_init(&start, NULL, 1);
    struct test test = {20011, &start};
    test_main(&test);
    pthread_barrier_destroy(&start);
    assert_true(!test.failed && test.is_right);
    assert_int_equal(most_times, 2);
}

static void tests_of_several_exponents_share_launches(void **state)
{
    struct test tests[TESTS];
    run_together(tests);
    for (size_t i = 0; i < TESTS; i++)
        assert_true(!tests[i].failed && tests[i].is_right);
    assert_true(most_together > 1);
    assert_true(tests[TESTS - 1].round_off > 2 * tests[0].round_off);
}

static void a_fault_in_one_seat_fails_only_that_test(void **state)
{
    struct test tests[TESTS];
    failing_outcome = 5 * TESTS;
    run_together(tests);
    size_t failures = 0;
    for (size_t i = 0; i < TESTS; i++) {
        failures += tests[i].failed;
        assert_true(tests[i].failed || tests[i].is_right);
    }
    assert_int_equal(failures, 1);
}

static void a_ring_in_a_convoy_is_never_resident(void **state)
{
    struct error err;
    const struct ring_options options = {.batch = 8, .in_convoy = true};
    struct ring *ring = ring_open(test_device(), 9001, &options, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_describe(ring), "GMP");
    ring_close(ring);
}

static void advice_is_measured_once_and_holds_for_a_range(void **state)
{
    struct error err;
    const struct ring_options options = {.transform = TRANSFORM_FP64, .shape = SHAPE};
    struct convoy_advice first, again;
    assert_ok(convoy_advise(&first, test_device(), 21001, &options, &err) == 0, &err);
    assert_int_equal(first.length, 1024);
    assert_int_equal(first.least_exponent, MIN_DEVICE_EXPONENT);
    assert_in_range(first.most_exponent, 21701, 22 * 1024);
    assert_true(first.seconds > 0);
    assert_ok(convoy_advise(&again, test_device(), 21701, &options, &err) == 0, &err);
    assert_true(again.tests == first.tests && again.seconds == first.seconds);

    assert_ok(convoy_advise(&again, test_device(), 127, &options, &err) == 0, &err);
    assert_true(again.tests == 1 && again.length == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hauls_repeat_while_nobody_could_board),
        cmocka_unit_test(tests_of_several_exponents_share_launches),
        cmocka_unit_test(a_fault_in_one_seat_fails_only_that_test),
        cmocka_unit_test(a_ring_in_a_convoy_is_never_resident),
        cmocka_unit_test(advice_is_measured_once_and_holds_for_a_range),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
