/* Stage 2 itself, by both methods, over a modulus made to show which primes it covers.
 *
 * In place of 2^p - 1, the ring reduces by a product of primes f, one for each q of the range, and
 * y has order q mod f. So q is covered exactly when its f divides the product. One more f, for a q
 * out of reach, keeps the product from becoming zero. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/pm1/bounds.h"
#include "gpu/pm1/matching.h"
#include "gpu/pm1/stage2.h"
#include "gpu/pm1/sumset.h"
#include "gpu/residue/convolution.h"
#include "tests/support/pm1.h"
#include "tests/support/support.h"

enum { PRIMES_MAX = 400, FAR_PRIME = 2147483647 };

static struct {
    mpz_t modulus, y;
    uint64_t q[PRIMES_MAX], f[PRIMES_MAX];
    size_t count;

    struct guard guard;
    struct stage2 stage2;
    struct error err;
    uint64_t stretch_max; /* of a matching, so that a short range has seams too; 0 for its own */
    bool makes_up_schemes;
} world;

static struct {
    size_t register_limit;
    unsigned product_in; /* calls until one goes wrong */
    bool sums_are_wrong, sums_have_no_ring;
} faults;

void __wrap_mersenne_reduce(mpz_t x, uint64_t p)
{
    mpz_mod(x, x, world.modulus);
}

__typeof__(matching_new) __real_matching_new;
struct matching *__wrap_matching_new(const struct prime_range *range, unsigned stride,
                                     size_t entries, uint64_t from)
{
    struct matching *matching = __real_matching_new(range, stride, entries, from);
    if (world.stretch_max)
        matching->to = MIN(matching->to, from + world.stretch_max);
    return matching;
}

__typeof__(batch_new) __real_batch_new;
int __wrap_batch_new(struct batch *x, struct ring *ring, size_t count, struct error *err)
{
    if (!faults.register_limit || world.stage2.scan.allocated + count <= faults.register_limit)
        return __real_batch_new(x, ring, count, err);
    return error_set(err, ERROR_MEMORY, "out of memory");
}

__typeof__(batch_multiply_by) __real_batch_multiply_by;
void __wrap_batch_multiply_by(struct batch x, struct sum a, struct sum m)
{
    __real_batch_multiply_by(x, a, m);
    const struct scan *scan = &world.stage2.scan;
    if (x.store != scan->products.store && faults.product_in && --faults.product_in == 0) {
        const struct batch last = batch_member(x, x.count - 1);
        batch_add(last, plus(last, batch_of(scan->one)));
    }
}

__typeof__(convolve) __real_convolve;
void __wrap_convolve(const struct convolution *convolution)
{
    struct convolution spoilt = *convolution;
    if (faults.sums_are_wrong && spoilt.first > 0)
        spoilt.first--;
    __real_convolve(&spoilt);
}

struct ring *__real_ring_open(struct device *device, uint64_t exponent,
                              const struct ring_options *options, struct error *err);
struct ring *__wrap_ring_open(struct device *device, uint64_t exponent,
                              const struct ring_options *options, struct error *err)
{
    if (!faults.sums_have_no_ring || !options->terms)
        return __real_ring_open(device, exponent, options, err);
    error_set(err, ERROR_INPUT, "no transform is long enough");
    return NULL;
}

static void add_prime(uint64_t q)
{
    uint64_t f = (1ull << 40) / (2 * q) * (2 * q) + 1;
    while (!test_is_prime(f) || mpz_divisible_ui_p(world.modulus, f))
        f += 2 * q;
    world.q[world.count] = q;
    world.f[world.count++] = f;

    mpz_t prime, root, inverse;
    mpz_init_set_ui(prime, f);
    mpz_init_set_ui(root, 1);
    mpz_init(inverse);
    for (unsigned seed = 2; mpz_cmp_ui(root, 1) == 0; seed++) {
        mpz_set_ui(root, seed);
        mpz_powm_ui(root, root, (f - 1) / q, prime);
    }
    mpz_sub(root, root, world.y);
    mpz_invert(inverse, world.modulus, prime);
    mpz_mul(root, root, inverse);
    mpz_mod(root, root, prime);
    mpz_addmul(world.y, world.modulus, root);
    mpz_mul(world.modulus, world.modulus, prime);
    mpz_clears(prime, root, inverse, NULL);
}

/* Follows one in `sparsity` of the range's primes, and always the first and the last. */
static void world_open(uint64_t start, uint64_t end, unsigned sparsity)
{
    mpz_init_set_ui(world.modulus, 1);
    mpz_init(world.y);
    world.count = 0;
    uint64_t last = end;
    while (last > start && !test_is_prime(last))
        last--;
    for (uint64_t q = start + 1; q <= last; q++)
        if (test_is_prime(q) && (world.count == 0 || q == last || test_random(1, sparsity) == 1))
            add_prime(q);
    add_prime(FAR_PRIME);
    world.count--;

    const uint64_t bits = mpz_sizeinbase(world.modulus, 2);
    world.guard = (struct guard){NULL, MAX(bits, STAGE2_ZERO_IS_TRUE_BELOW)};
    stage2_init(&world.stage2, &world.guard);
    world.stage2.range = (struct prime_range){start, end, USUAL_MULTIPLIER};
    world.stage2.done = range_origin(&world.stage2.range);
}

static struct costs costs_for(size_t registers, const struct method *method)
{
    struct costs costs = test_costs(registers, method == &polynomial_method);
    if (method == &polynomial_method)
        costs.difference = 100;
    return costs;
}

static void start(size_t registers, const struct method *method)
{
    const struct costs costs = costs_for(registers, method);
    stage2_start(&world.stage2, world.y, &costs);
}

/* Any stride, window, pieces and tracks, where a planner would choose only a few of them. */
static void make_up_scheme(struct scheme *scheme, const struct prime_range *range, uint64_t from)
{
    const unsigned wheels[] = {6, 30, 42, 66, 78, 102, 114, 210, 330, 390};
    do
        scheme->wheel = wheels[test_random(0, COUNT_OF(wheels) - 1)];
    while (scheme->wheel % range->multiplier == 0 && from != range_origin(range));
    scheme->multiplier = range->multiplier;
    if (from == range_origin(range))
        scheme->multiplier = range_multiplier_beside(scheme->wheel * test_random(1, 12));

    const unsigned turns = (unsigned)test_random(1, 1 + 200 / scheme->wheel % 10);
    const struct sumset sumset = sumset_of(scheme->wheel, turns);
    const size_t d = sumset.size / 2;
    size_t tracks = (size_t)1 << test_random(0, 3);
    while (d % tracks)
        tracks /= 2;
    scheme->stride = sumset.stride;
    scheme->degree = sumset.size;
    scheme->tracks = tracks;
    scheme->piece = d + tracks * test_random(1, 4);
    scheme->window =
        d + tracks + scheme->piece + tracks * test_random(0, 3 * scheme->piece / tracks);
    scheme->entries = d + 2 + scheme->window;
}

__typeof__(scheme_choose) __real_scheme_choose;
double __wrap_scheme_choose(struct scheme *scheme, const struct costs *costs,
                            const struct prime_range *range, uint64_t from)
{
    double seconds = __real_scheme_choose(scheme, costs, range, from);
    if (world.makes_up_schemes && scheme->method == &polynomial_method)
        make_up_scheme(scheme, range, from);
    return seconds;
}

static void assert_bound_holds(void)
{
    uint64_t bound = range_bound(&world.stage2.range, world.stage2.done);
    for (size_t i = 0; i < world.count && world.q[i] <= bound; i++)
        if (!mpz_divisible_ui_p(world.stage2.product, world.f[i]))
            fail_msg("%lu of (%lu, %lu] is not covered", world.q[i], world.stage2.range.start,
                     world.stage2.range.end);
}

static bool step(void)
{
    int rc = stage2_advance(&world.stage2, 0, &world.err);
    assert_ok(rc >= 0, &world.err);
    return rc;
}

static void scan_past(uint64_t position)
{
    while (world.stage2.scan.done < position && !step())
        continue;
}

static void finish(void)
{
    while (world.stage2.done < world.stage2.range.end)
        step();
    assert_int_equal(range_bound(&world.stage2.range, world.stage2.done), world.stage2.range.end);
    assert_bound_holds();
    assert_false(mpz_divisible_ui_p(world.stage2.product, world.f[world.count]));
    assert_null(world.guard.ring);
    stage2_clear(&world.stage2);
    mpz_clears(world.modulus, world.y, NULL);
}

static const struct method *const methods[] = {&pairing_method, &polynomial_method};

static int reset(void **state)
{
    world.stretch_max = 0;
    world.makes_up_schemes = false;
    return 0;
}

static void tiny_ranges_cover_the_primes_of_the_stride(void **state)
{
    for (uint64_t b1 = 1; b1 < 15; b1++) {
        for (uint64_t b2 = b1 + 1; b2 < 200; b2 += b2 < 30 ? 1 : 13) {
            world_open(b1, b2, 1);
            start(200, methods[b2 % 2]);
            finish();
        }
    }
}

static void each_method_covers_every_prime(void **state)
{
    const size_t registers[] = {1, 17, 100, 150, 400};
    for (size_t i = 0; i < 2 * COUNT_OF(registers); i++) {
        world_open(3, 2000, 1);
        start(registers[i / 2], methods[i % 2]);
        assert_ptr_equal(world.stage2.scan.scheme.method, methods[i % 2 && registers[i / 2] > 80]);
        finish();
    }
}

static void each_method_works_at_the_highest_b2(void **state)
{
    for (size_t i = 0; i < 2; i++) {
        world_open(PM1_MAX_B2 - 40000, PM1_MAX_B2, 30);
        start(300, methods[i]);
        finish();
    }
}

static void a_stop_skips_no_prime_whatever_comes_after_it(void **state)
{
    for (int trial = 0; trial < 12; trial++) {
        world_open(test_random(1, 300), test_random(20000, 60000), 80);
        for (int stops = 0; stops < 3 && world.stage2.done < world.stage2.range.end; stops++) {
            start(test_random(10, 250), methods[test_random(0, 1)]);
            uint64_t target = world.stage2.done + test_random(1, 15000);
            scan_past(target);
            assert_ok(stage2_check(&world.stage2, &world.err) == 0, &world.err);
            assert_true(world.stage2.done >= target || !world.guard.ring);
            assert_bound_holds();
        }
        start(100, &pairing_method);
        finish();
    }
}

static uint64_t prime_above(uint64_t n)
{
    do
        n++;
    while (!test_is_prime(n));
    return n;
}

/* A high and narrow range holds no multiple of its primes, so none is covered by luck. Half of the
 * ends lie as close to a prime as they can. */
static void open_random_world(void)
{
    const uint64_t highest_starts[] = {20, 1000, 1000000};
    uint64_t start = test_random(1, highest_starts[test_random(0, 2)]);
    uint64_t end = start + test_random(1, start > 100000 ? 4000 : 2300);
    if (test_random(0, 1))
        start = prime_above(start) - 1;
    if (test_random(0, 1) || end <= start)
        end = prime_above(MAX(start, end));
    world_open(start, end, 1);
}

/* Returns whether it is by the polynomial. */
static bool start_random_plan(void)
{
    world.stretch_max = test_random(0, 1) * test_random(1, 900);
    world.makes_up_schemes = test_random(0, 3) > 0;
    struct costs costs = costs_for(test_random(1, 300), methods[test_random(0, 2) > 0]);
    costs.largest_allocation /= test_random(1, 5);
    stage2_start(&world.stage2, world.y, &costs);
    return world.stage2.scan.scheme.method == &polynomial_method;
}

static void random_plans_cover_every_prime(void **state)
{
    unsigned by_polynomial = 0;
    for (int trial = 0; trial < 80; trial++) {
        open_random_world();
        by_polynomial += start_random_plan();
        finish();
    }
    assert_in_range(by_polynomial, 15, 65);
}

/* A stop verifies what has been done, and a kill loses it. Returns whether it was a stop. */
static bool stop_or_kill(void)
{
    if (world.stage2.done == world.stage2.range.end || test_random(0, 3) == 0)
        return false;
    assert_ok(stage2_check(&world.stage2, &world.err) == 0, &world.err);
    return true;
}

static void random_plans_cover_every_prime_when_resumed(void **state)
{
    unsigned stops = 0;
    for (int trial = 0; trial < 60; trial++) {
        open_random_world();
        while (world.stage2.done < world.stage2.range.end) {
            start_random_plan();
            scan_past(world.stage2.done + test_random(1, 800));
            stops += stop_or_kill();
            assert_bound_holds();
        }
        finish();
    }
    assert_true(stops > 60);
}

/* As from the shelf: a run to a lower B2, which may end early, hands on its product and bound. */
static void random_plans_cover_every_prime_when_extended(void **state)
{
    struct stage2 *stage2 = &world.stage2;
    for (int trial = 0; trial < 40; trial++) {
        open_random_world();
        const struct prime_range whole = stage2->range;
        stage2->range.end = test_random(whole.start + 1, whole.end);
        stage2->done = range_origin(&stage2->range);
        start_random_plan();
        scan_past(test_random(stage2->done + 1, 2 * stage2->range.end - stage2->done));
        assert_ok(stage2_check(stage2, &world.err) == 0, &world.err);

        stage2->range = (struct prime_range){range_bound(&stage2->range, stage2->done), whole.end,
                                             USUAL_MULTIPLIER};
        stage2->done = range_origin(&stage2->range);
        if (stage2->done < whole.end)
            start_random_plan();
        finish();
    }
}

static void a_failed_allocation_shrinks_the_plan(void **state)
{
    for (size_t i = 0; i < 2; i++) {
        world_open(50, 60000, 100);
        start(2000, methods[i]);
        faults.register_limit = world.stage2.scan.scheme.entries / 2;
        finish();
        assert_ptr_equal(world.stage2.scan.scheme.method, methods[i]);
        assert_true(world.stage2.scan.scheme.entries < faults.register_limit);
        faults.register_limit = 0;
    }
}

static void a_zeroed_product_is_a_fault(void **state)
{
    for (size_t i = 0; i < 2; i++) {
        world_open(50, 20000, 40);
        start(120, methods[i]);
        while (!stage2_is_set_up(&world.stage2))
            step();
        batch_fill(world.stage2.scan.products, 0);
        finish();
        assert_int_equal(world.guard.errors.zeroed, 1);
    }
}

/* Any of these, unnoticed, would lose all the primes after it. */
static void an_error_in_the_table_or_a_walk_is_caught(void **state)
{
    for (size_t i = 0; i < 2; i++) {
        unsigned caught = 0;
        for (unsigned call = 1; call < 150; call += 2) {
            world_open(50, 6000, 60);
            start(120, methods[i]);
            faults.product_in = call;
            while (!stage2_is_set_up(&world.stage2))
                step();
            faults.product_in = 0;
            finish();
            caught += world.guard.errors.corrupt_state;
        }
        assert_true(caught > 20);
    }
}

static void pairs_take_over_from_a_polynomial_that_cannot_work(void **state)
{
    bool *const troubles[] = {&faults.sums_are_wrong, &faults.sums_have_no_ring};
    for (size_t i = 0; i < COUNT_OF(troubles); i++) {
        world_open(50, 6000, 60);
        struct costs costs = costs_for(120, &polynomial_method);
        costs.difference = 1;
        stage2_start(&world.stage2, world.y, &costs);
        *troubles[i] = true;
        finish();
        *troubles[i] = false;
        assert_ptr_equal(world.stage2.scan.scheme.method, &pairing_method);
    }
}

static void a_range_too_long_for_pairs_fails_with_its_polynomial(void **state)
{
    bool *const troubles[] = {&faults.sums_are_wrong, &faults.sums_have_no_ring};
    for (size_t i = 0; i < COUNT_OF(troubles); i++) {
        world_open(50, 60000, 600);
        start(120, &polynomial_method);
        *troubles[i] = true;
        int rc = 0;
        while (rc == 0)
            rc = stage2_advance(&world.stage2, 0, &world.err);
        *troubles[i] = false;
        assert_int_equal(rc, -1);
        assert_int_equal(world.stage2.done, range_origin(&world.stage2.range));
        start(120, &polynomial_method);
        finish();
    }
}

static void a_polynomial_shows_headway_before_its_first_value(void **state)
{
    world_open(50, 300000, 400);
    start(2000, &polynomial_method);
    double fraction = 0, before_first_value = 0;
    while (!step()) {
        assert_true(stage2_fraction(&world.stage2) >= fraction);
        fraction = stage2_fraction(&world.stage2);
        assert_true(fraction < 1 && stage2_seconds_left(&world.stage2) > 0);
        if (stage2_fraction_saved(&world.stage2) == 0)
            before_first_value = fraction;
    }
    assert_true(before_first_value > 0.3 && fraction > 0.9);
    finish();
}

static void a_polynomial_that_is_slower_than_expected_says_so_in_its_set_up(void **state)
{
    world_open(50, 300000, 400);
    start(2000, &polynomial_method);
    while (stage2_fraction(&world.stage2) < 0.1)
        step();
    assert_false(stage2_is_set_up(&world.stage2));
    world.stage2.setup_seconds = 0;
    const double at_first = stage2_seconds_left(&world.stage2);
    world.stage2.setup_seconds = 10 * world.stage2.scan.scheme.setup_seconds;
    assert_true(stage2_seconds_left(&world.stage2) > 5 * at_first);
    finish();
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    log_set_level(LOG_ERR);
    const struct CMUnitTest tests[] = {
        TEST(tiny_ranges_cover_the_primes_of_the_stride),
        TEST(each_method_covers_every_prime),
        TEST(each_method_works_at_the_highest_b2),
        TEST(a_stop_skips_no_prime_whatever_comes_after_it),
        TEST(random_plans_cover_every_prime),
        TEST(random_plans_cover_every_prime_when_resumed),
        TEST(random_plans_cover_every_prime_when_extended),
        TEST(a_failed_allocation_shrinks_the_plan),
        TEST(a_zeroed_product_is_a_fault),
        TEST(an_error_in_the_table_or_a_walk_is_caught),
        TEST(pairs_take_over_from_a_polynomial_that_cannot_work),
        TEST(a_range_too_long_for_pairs_fails_with_its_polynomial),
        TEST(a_polynomial_shows_headway_before_its_first_value),
        TEST(a_polynomial_that_is_slower_than_expected_says_so_in_its_set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
