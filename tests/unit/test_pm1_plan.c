/* P-1 on paper: primes, the order of stage 2, its matching of pairs, chances and bounds. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/number/chance.h"
#include "gpu/number/primes.h"
#include "gpu/pm1/bounds.h"
#include "gpu/pm1/exponent.h"
#include "gpu/pm1/matching.h"
#include "gpu/pm1/pm1.h"
#include "gpu/pm1/scan.h"
#include "gpu/pm1/sumset.h"
#include "tests/support/pm1.h"
#include "tests/support/support.h"

static void the_sieve_lists_exactly_the_primes(void **state)
{
    const struct prime_range ranges[] = {
        {0, 1},
        {0, 2},
        {1, 50},
        {2, 3},
        {7, 7},
        {48, 49},
        {0, 600000},
        {4294967000, 4294977000},
        {PM1_MAX_B2 - 3000, PM1_MAX_B2},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        struct primes *primes = primes_open(ranges[i].start, ranges[i].end);
        for (uint64_t n = ranges[i].start + 1; n <= ranges[i].end; n++)
            if (test_is_prime(n))
                assert_int_equal(primes_next(primes), n);
        assert_int_equal(primes_next(primes), 0);
        primes_close(primes);
    }
    assert_in_range(primes_estimate(1e6, 3e7), 1779361 - 500, 1779361 + 500);
}

static void the_exponent_is_2p_times_an_lcm(void **state)
{
    mpz_t lcm, e;
    mpz_init_set_ui(lcm, 1);
    mpz_init(e);
    for (unsigned b1 = 1; b1 <= 1100; b1++) {
        mpz_lcm_ui(lcm, lcm, b1);
        stage1_exponent(e, 2200000009, 0, b1);
        mpz_submul_ui(e, lcm, 4400000018);
        assert_int_equal(mpz_sgn(e), 0);
    }
    mpz_clears(lcm, e, NULL);
}

static void a_later_leg_has_each_prime_power_between_its_bounds(void **state)
{
    mpz_t leg, expected;
    mpz_inits(leg, expected, NULL);
    for (int trial = 0; trial < 200; trial++) {
        uint64_t from = test_random(1, 3000), to = from + test_random(1, 1500);
        mpz_set_ui(leg, 1);
        for (uint64_t n = 2; n <= from; n++)
            mpz_lcm_ui(leg, leg, n);
        mpz_set(expected, leg);
        for (uint64_t n = from; n <= to; n++)
            mpz_lcm_ui(expected, expected, n);
        mpz_divexact(expected, expected, leg);
        stage1_exponent(leg, 2029, from, to);
        assert_int_equal(mpz_cmp(leg, expected), 0);
    }

    const uint64_t root = 316223, square = root * root; /* a prime, and just under 10^11 */
    mpz_set_ui(expected, root);
    for (uint64_t n = square - 999; n <= square + 1000; n++)
        if (test_is_prime(n))
            mpz_mul_ui(expected, expected, n);
    stage1_exponent(leg, 2029, square - 1000, square + 1000);
    assert_int_equal(mpz_cmp(leg, expected), 0);
    mpz_clears(leg, expected, NULL);
}

struct covered_primes {
    struct prime_range range;
    bool *covered; /* by prime, less the range's start */
};

/* A term covers a number, and so what is left of it after any number of divisions by the
 * multiplier. */
static void cover(struct covered_primes *coverage, uint64_t n)
{
    for (; n > coverage->range.start; n /= coverage->range.multiplier) {
        if (n <= coverage->range.end)
            coverage->covered[n - coverage->range.start] = true;
        if (n % coverage->range.multiplier)
            break;
    }
}

static void take_block(struct covered_primes *coverage, const struct matching *matching,
                       uint64_t block)
{
    size_t entry = 0;
    for (size_t row = 0; entry < matching->entries; row++) {
        for (unsigned r = 1; r < matching->stride / 2 && entry < matching->entries; r++) {
            int64_t j = (int64_t)matching_row_offset(row) * matching->stride + r;
            if (stride_admits(matching->stride, r) && matching_has_term(matching, block, entry++)) {
                cover(coverage, block * matching->stride + (uint64_t)j);
                cover(coverage, (uint64_t)llabs((int64_t)(block * matching->stride) - j));
            }
        }
    }
}

/* Runs at most so many blocks from `done`, and returns the position that a checkpoint would hold.
 */
static uint64_t run_blocks(struct covered_primes *coverage, uint64_t done, size_t registers,
                           uint64_t blocks)
{
    struct costs costs = test_costs(registers, false);
    struct scheme scheme;
    scheme_choose(&scheme, &costs, &coverage->range, done);
    assert_true(scheme.entries <= costs_room(&costs, scan_registers(1)));
    while (blocks > 0 && done < coverage->range.end) {
        struct matching *matching =
            matching_new(&coverage->range, scheme.stride, scheme.entries, done);
        matching_solve(matching);
        uint64_t block = matching->first_block;
        for (; blocks > 0 && block < matching->first_block + matching->blocks; blocks--)
            take_block(coverage, matching, block++);
        assert_true(matching_covered(matching, block) >= done);
        done = matching_covered(matching, block);
        matching_free(matching);
    }
    return done;
}

static void assert_covered(const struct covered_primes *coverage, uint64_t bound)
{
    struct primes *primes = primes_open(coverage->range.start, bound);
    for (uint64_t q = primes_next(primes); q; q = primes_next(primes))
        if (q > LAST_STRIDE_PRIME && !coverage->covered[q - coverage->range.start])
            fail_msg("%lu of (%lu, %lu] is not covered", q, coverage->range.start,
                     coverage->range.end);
    primes_close(primes);
}

static size_t random_registers(void)
{
    return test_random(1, 1u << test_random(4, 11));
}

static void matchings_cover_every_prime_fresh_and_resumed(void **state)
{
    const unsigned multipliers[] = {11, 13, 17, 19, 23};
    for (int trial = 0; trial < 240; trial++) {
        uint64_t start = test_random(1, 1ull << test_random(1, trial % 8 ? 16 : 36));
        struct covered_primes coverage = {
            {start, start + test_random(1, 1u << test_random(1, 20)), multipliers[trial % 5]}};
        coverage.covered = memory_new(coverage.range.end - start + 1, sizeof(bool));

        /* Fresh, resumed, and resumed with other memory, in turn. */
        size_t registers = random_registers();
        uint64_t done = range_origin(&coverage.range);
        for (int stops = trial % 3 ? 4 : 0; done < coverage.range.end; stops--) {
            done = run_blocks(&coverage, done, registers, stops ? test_random(1, 900) : UINT64_MAX);
            assert_covered(&coverage, range_bound(&coverage.range, done));
            if (trial % 3 == 2)
                registers = random_registers();
        }
        assert_int_equal(range_bound(&coverage.range, done), coverage.range.end);
        free(coverage.covered);
    }
}

static void over_90_percent_pair_given_memory(void **state)
{
    struct prime_range range = {1000000, 30000000, USUAL_MULTIPLIER};
    struct costs costs = test_costs(1200, false);
    struct scheme scheme;
    scheme_choose(&scheme, &costs, &range, range_origin(&range));
    uint64_t positions = 0, terms = 0;
    for (uint64_t done = range_origin(&range); done < range.end;) {
        struct matching *matching = matching_new(&range, scheme.stride, scheme.entries, done);
        matching_solve(matching);
        positions += matching->positions;
        terms += matching->terms;
        done = matching->to;
        matching_free(matching);
    }
    assert_int_equal(positions, 1857859 - 78498);
    assert_true(2 * (positions - terms) > positions * 93 / 100);
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    const mp_limb_t limb = a;
    return mpn_gcd_1(&limb, 1, b);
}

static void a_sumset_has_each_class_that_is_prime_to_its_wheel_once(void **state)
{
    const unsigned wheels[] = {6, 42, 330, 2730, 3990, 39270, 510510, 9699690};
    for (size_t i = 0; i < COUNT_OF(wheels); i++) {
        const unsigned wheel = wheels[i], turns = wheel > 100000 ? 1 : (unsigned)test_random(1, 18);
        const struct sumset sumset = sumset_of(wheel, turns);
        bool *is_taken = memory_new(sumset.stride, sizeof(bool));
        uint64_t largest = 0;
        for (size_t n = 0; n < sumset.size; n++) {
            uint64_t a = 0;
            for (size_t j = 0, rest = n; j < sumset.count; rest /= sumset.progressions[j++].length)
                a += rest % sumset.progressions[j].length * sumset.progressions[j].step;
            is_taken[(a + 9 * sumset.stride + sumset.stride / 2 - sumset.reach) % sumset.stride] =
                true;
            largest = MAX(largest, a);
        }
        size_t classes = 0;
        for (uint64_t n = 1; n < sumset.stride; n++) {
            assert_int_equal(is_taken[n], common_divisor(n, wheel) == 1);
            classes += is_taken[n];
        }
        assert_int_equal(classes, sumset.size);
        assert_int_equal(largest, 2 * sumset.reach);
        assert_int_equal(sumset.progressions[sumset.count - 1].length, 2);
        free(is_taken);
    }
}

/* As NVIDIA's driver has it, one allocation takes a quarter of the memory at most. */
static void the_time_falls_as_the_memory_grows(void **state)
{
    const struct prime_range range = {1000000, 1000000000000000, USUAL_MULTIPLIER};
    double before = INFINITY;
    for (size_t registers = 20; registers < 400000; registers += registers / 4) {
        struct costs costs = test_costs(registers, true);
        costs.largest_allocation = costs.memory / 11 * 3;
        costs.full_batch = 64;
        costs.in_batch = 0.2;
        struct scheme scheme;
        const double seconds = scheme_choose(&scheme, &costs, &range, range_origin(&range));
        assert_true(scheme.entries + scan_registers(scheme.tracks) <= registers);
        assert_true(seconds * (double)registers < 8e11);
        assert_true(scheme.piece * costs.register_size <= costs.largest_allocation);
        assert_true(seconds <= 1.01 * before);
        before = seconds;
    }
}

static void small_residues_get_the_polynomial_in_little_memory(void **state)
{
    const struct prime_range range = {1000000, 1000000000000, USUAL_MULTIPLIER};
    for (uint64_t memory = 16 << 20; memory <= 256 << 20; memory *= 2) {
        struct costs costs = test_costs(1, true);
        costs.register_size = 8192;
        costs.memory = costs.largest_allocation = memory;
        struct scheme scheme;
        scheme_choose(&scheme, &costs, &range, range_origin(&range));
        assert_ptr_equal(scheme.method, &polynomial_method);
        assert_true((scheme.entries + 10 * scheme.window) * costs.register_size <= memory);
    }
}

static void a_deep_stage_1_on_a_tiny_exponent_is_expected_to_take_hours(void **state)
{
    const struct workline line = {WORK_PM1, 1277, .b1 = PM1_MAX_B1, .b2 = PM1_MAX_B2};
    assert_in_range(pm1_kind.nominal_seconds(&line) / 3600, 5, 50);
}

static void chances_match_the_published_model(void **state)
{
    assert_float_equal(pm1_chance(140000041, 77, 1000000, 0), 0.0161, 0.00005);
    assert_float_equal(pm1_chance(140000041, 77, 1000000, 30000000), 0.0403, 0.00005);
    assert_float_equal(pm1_chance(140000041, 77, 1000000, 300000000), 0.0582, 0.00005);
}

static struct bounds choose(const char *text, size_t registers, bool may_ride, double *gain)
{
    struct workline line;
    struct error err;
    assert_ok(workline_parse(text, &line, &err) == 1, &err);
    struct costs costs = test_costs(registers, false);
    struct bounds bounds;
    *gain = bounds_choose(&bounds, &line, &costs, may_ride);
    return bounds;
}

static void chosen_bounds_beat_their_neighbours(void **state)
{
    double best = 0, gain = 0;
    struct bounds bounds = choose("Pfactor=1,2,140000041,-1,77,2", 1200, false, &best);
    assert_true(best > 0);
    for (int i = 0; i < 9; i++) {
        char *text = memory_printf("B1=%.0f,B2=%.0f;Pfactor=1,2,140000041,-1,77,2",
                                   ldexp((double)bounds.b1, i % 3 - 1),
                                   ldexp((double)bounds.b2, (i - i % 3) / 3 - 1));
        choose(text, 1200, false, &gain);
        assert_true(i == 4 ? gain == best : gain < best);
        free(text);
    }
}

static void bounds_follow_the_line_and_the_device(void **state)
{
    double gain = 0;
    struct bounds usual = choose("Pfactor=1,2,140000041,-1,77,1", 1200, false, &gain);
    assert_true(choose("Pfactor=1,2,140000041,-1,77,2", 1200, false, &gain).b1 > usual.b1);
    assert_true(choose("Pfactor=1,2,140000041,-1,77,1", 16, false, &gain).b2 < usual.b2);

    struct bounds riding = choose("PRP=1,2,140000041,-1,77,1", 1200, true, &gain);
    assert_true(riding.rides && riding.b1 > 2 * usual.b1);
    assert_true((double)riding.stage1_work < 0.2 * 1.44 * (double)riding.b1);

    struct bounds given = choose("Pminus1=1,2,140000041,-1,812345,0,77", 1200, false, &gain);
    assert_true(given.b1 == 812345 && given.b2 >= 10 * given.b1);
    given = choose("B2=41234567;Pfactor=1,2,140000041,-1,77,1", 1200, false, &gain);
    assert_true(given.b2 == 41234567 && given.b1 > 100000 && given.b1 < 4000000);

    choose("PRP=1,2,140000041,-1,150,1", 1200, true, &gain);
    assert_true(gain < 0);
}

static void a_named_b1_gets_a_stage_2_of_like_cost(void **state)
{
    const struct costs costs = test_costs(100000, true);
    const struct workline line = {WORK_PM1, 100003, .factored_bits = 64, .b1 = 100000000};
    struct bounds bounds;
    bounds_choose(&bounds, &line, &costs, false);
    assert_true(bounds.b2 > 10000 * bounds.b1);
    assert_in_range(bounds.stage2_work, bounds.stage1_work / 10, 2 * bounds.stage1_work);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sieve_lists_exactly_the_primes),
        cmocka_unit_test(the_exponent_is_2p_times_an_lcm),
        cmocka_unit_test(a_later_leg_has_each_prime_power_between_its_bounds),
        cmocka_unit_test(matchings_cover_every_prime_fresh_and_resumed),
        cmocka_unit_test(over_90_percent_pair_given_memory),
        cmocka_unit_test(a_sumset_has_each_class_that_is_prime_to_its_wheel_once),
        cmocka_unit_test(the_time_falls_as_the_memory_grows),
        cmocka_unit_test(small_residues_get_the_polynomial_in_little_memory),
        cmocka_unit_test(a_deep_stage_1_on_a_tiny_exponent_is_expected_to_take_hours),
        cmocka_unit_test(chances_match_the_published_model),
        cmocka_unit_test(chosen_bounds_beat_their_neighbours),
        cmocka_unit_test(bounds_follow_the_line_and_the_device),
        cmocka_unit_test(a_named_b1_gets_a_stage_2_of_like_cost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
