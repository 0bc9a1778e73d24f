/* The search on a device, against brute force and known factors. A GPU takes every row of the
 * reference data, and a CPU a sample. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/tf/audit.h"
#include "gpu/tf/choose.h"
#include "gpu/tf/factors.h"
#include "gpu/tf/selftest.h"
#include "gpu/tf/sieve_primes.h"
#include "tests/support/support.h"

static struct tf_search *search;
static unsigned tiles_compared;
static bool compare_sieves;

static uint64_t random_below(uint64_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return ((uint64_t)nrand48(seed) << 31 | nrand48(seed)) % limit;
}

static uint64_t random_prime(uint64_t below)
{
    uint64_t n = 3 + random_below(below - 3);
    while (!wide_is_prime(n))
        n--;
    return n;
}

static bool serves(const struct tf_tester *tester, const struct tf_range *range)
{
    return tf_tester_serves(tester, &test_device()->info, range);
}

/* Flags the candidates of a run that one of the plan's primes divides. The caller frees them. */
static bool *sieve_on_host(const struct tf_plan *plan, const struct tf_run *run)
{
    bool *struck = memory_new(run->length, sizeof *struck);
    mpz_t inverse, modulus;
    mpz_inits(inverse, modulus, NULL);
    const uint32_t *prime = sieve_primes();
    for (unsigned i = 0; i < plan->constants.primes; i++, prime++) {
        prime += *prime == plan->range.exponent;
        uint64_t q = *prime, rest = q - tf_plan_candidate(plan, run, 0) % q;
        mpz_set_ui(inverse, plan->constants.stride);
        mpz_set_ui(modulus, q);
        assert_true(mpz_invert(inverse, inverse, modulus));
        for (uint64_t at = rest * mpz_get_ui(inverse) % q; at < run->length; at += q)
            struck[at] = true;
    }
    mpz_clears(inverse, modulus, NULL);
    return struck;
}

__typeof__(tf_audit) __real_tf_audit, __wrap_tf_audit;
int __wrap_tf_audit(const struct tf_plan *plan, struct tf_table_totals totals, struct tf_lot lot,
                    const struct tf_sheet *sheet, struct error *err)
{
    for (unsigned r = 0; compare_sieves && r < lot.run_count; r++) {
        const struct tf_run *run = &sheet->runs[r];
        bool *struck = sieve_on_host(plan, run);
        for (unsigned t = 0, at = 0; at < run->length; t++, tiles_compared++) {
            unsigned survivors = 0, tile = r * plan->constants.run_tiles + t;
            for (; at < MIN(run->length, (t + 1) * plan->tile_bits); at++)
                survivors += !struck[at];
            assert_int_equal(tf_tile_reports(sheet)[tile].test.survivors, survivors);
            if (survivors && tile % lot.check_spacing == lot.first_checked)
                assert_false(struck[sheet->spot_checks[tile / lot.check_spacing].residue_at]);
        }
        free(struck);
    }
    return __real_tf_audit(plan, totals, lot, sheet, err);
}

static void begin(const struct tf_range *range, struct tf_cursor from,
                  const struct tf_method *method)
{
    struct error err;
    assert_ok(tf_search_begin(search, range, from, method, &err) == 0, &err);
}

static struct tf_outcome step(void)
{
    struct error err;
    struct tf_outcome taken;
    assert_ok(tf_search_next(search, &taken, &err) == 0, &err);
    return taken;
}

/* Every run length takes other paths: part of a word, of a tile, or many tiles. Five launches
 * make sure that a sieve is clean when it comes round again. */
static void the_sieve_leaves_exactly_what_the_hosts_does(void **state)
{
    compare_sieves = true;
    for (unsigned length_bits = 3; length_bits <= 21; length_bits += 2) {
        uint64_t p = random_prime(length_bits % 4 == 1 ? 100 : TF_MAX_EXPONENT);
        struct tf_range range = tf_level(p, 76 + random_below(12));
        range.end_k = range.first_k + (TF_CLASSES << 3) * (1ULL << length_bits) / 7;
        struct tf_method method = {tf_testers, false, 24, length_bits < 20 ? 2 : 31};
        begin(&range, (struct tf_cursor){0}, &method);
        for (int i = 0; i < 5; i++)
            step();
    }
    compare_sieves = false;
    assert_true(tiles_compared > 1000);
}

static int compare_wide(const void *a, const void *b)
{
    return (*(const uint128_t *)a > *(const uint128_t *)b) -
           (*(const uint128_t *)a < *(const uint128_t *)b);
}

/* The sieve may remove a composite divisor, but never a prime. */
static unsigned assert_agrees_with_brute_force(const struct tf_range *range)
{
    uint128_t due[TF_MAX_HITS], found[TF_MAX_HITS];
    unsigned due_count = 0;
    for (uint128_t k = range->first_k; k < range->end_k; k++) {
        uint128_t f = 2 * k * range->exponent + 1;
        if (f > 11 && tf_divides(range->exponent, f) && wide_is_prime(f))
            due[due_count++] = f;
    }

    for (const struct tf_tester *tester = tf_testers; tester < tf_testers + TF_TESTERS; tester++) {
        if (!serves(tester, range))
            continue;
        struct tf_method method = tf_plain_method(&test_device()->info, tester);
        begin(range, (struct tf_cursor){0}, &method);
        unsigned count = 0;
        struct tf_outcome taken;
        do {
            taken = step();
            for (unsigned i = 0; i < taken.divisor_count; i++)
                if (wide_is_prime(taken.divisors[i]))
                    found[count++] = taken.divisors[i];
        } while (taken.reached.class < TF_CLASSES);
        qsort(found, count, sizeof *found, compare_wide);
        assert_int_equal(count, due_count);
        assert_memory_equal(found, due, count * sizeof *due);
    }
    return due_count;
}

static void random_ranges_agree_with_brute_force(void **state)
{
    unsigned factors = 0;
    for (int i = 0; i < 60; i++) {
        uint64_t p = random_prime(i % 2 ? 2000 : TF_MAX_EXPONENT);
        for (uint128_t k = 1; k < 10000; k = 2 * k + random_below(2)) {
            struct tf_range range = tf_neighbourhood(p, 2 * k * p + 1, 3000);
            factors += assert_agrees_with_brute_force(&range);
        }
    }
    assert_true(factors > 15);

    for (unsigned bits = 48; bits <= TF_MAX_BITS; bits++) {
        struct tf_range range = tf_level(random_prime(TF_MAX_EXPONENT), bits);
        if (bits % 2)
            range.first_k = range.end_k - 2000;
        range.end_k = range.first_k + 2000;
        assert_agrees_with_brute_force(&range);
    }
}

/* With a reach of 0 the factor is the first candidate of its range, and the last. */
static void assert_found(uint64_t exponent, const char *digits, uint64_t reach)
{
    const uint128_t factor = wide_from_text(digits);
    const struct tf_range range = tf_neighbourhood(exponent, factor, 0);
    struct error err;
    for (const struct tf_tester *tester = tf_testers; tester < tf_testers + TF_TESTERS; tester++) {
        struct tf_method method = {tester, false, 24, 2};
        if (serves(tester, &range))
            assert_ok(tf_find_known(search, &method, exponent, factor, reach, &err) == 0, &err);
    }
}

static void known_factors_are_found_by_each_tester(void **state)
{
    const bool is_gpu = test_device()->info.is_gpu;
    unsigned rows = 0, tried = 0;
    char row[512], digits[256];
    FILE *file = test_shared_file("vectors/tf.tsv");
    for (int is_prime = 0; fgets(row, sizeof row, file); rows++) {
        uint64_t p = strtoull(row, NULL, 10);
        char bits[8], flag = 0;
        is_prime = sscanf(row, "%*s %255s %7s %*s %*s %c", digits, bits, &flag) == 3 && flag == '1';
        if (!is_prime || p > TF_MAX_EXPONENT || strtol(bits, NULL, 10) >= TF_MAX_BITS ||
            (!is_gpu && rows % 32))
            continue;
        assert_found(p, digits, random_below(2ULL << random_below(is_gpu ? 32 : 24)));
        tried++;
    }
    fclose(file);

    file = test_shared_file("vectors/tf-multi.tsv");
    while (fgets(row, sizeof row, file)) {
        uint64_t p = strtoull(row, NULL, 10);
        if (p == 0 || p > TF_MAX_EXPONENT || sscanf(row, "%*s %*s %255s", digits) != 1)
            continue;
        for (char *rest = digits, *factor; (factor = strsep(&rest, ",")); tried++)
            assert_found(p, factor, 100000);
    }
    fclose(file);
    print_message("%u factors\n", tried);
    assert_true(tried > 200);
}

static void a_specialised_kernel_finds_its_factor(void **state)
{
    const uint128_t factor = wide_from_text("85251378605941892594759");
    const struct tf_range range = tf_neighbourhood(4294965613, factor, 0);
    struct error err;
    for (const struct tf_tester *tester = tf_testers; tester < tf_testers + TF_TESTERS; tester++) {
        struct tf_method method = {tester, true, 24, 2};
        if (serves(tester, &range))
            assert_ok(tf_find_known(search, &method, range.exponent, factor, 1 << 30, &err) == 0,
                      &err);
    }
}

static void the_selftest_passes_and_can_fail(void **state)
{
    struct error err;
    assert_ok(tf_selftest(test_device(), TRANSFORM_INTEGER, &err) == 0, &err);
    assert_ok(tf_selftest(test_device(), TRANSFORM_FP64, &err) == 0, &err);

    struct tf_method method = tf_plain_method(&test_device()->info, tf_testers);
    assert_int_equal(tf_find_known(search, &method, 1277, 2 * 1277 * 4 + 1, 100, &err), -1);
    assert_non_null(strstr(err.text, "missed a factor"));
}

/* From every class on, with a start in its middle too. */
static void lots_cover_the_rest_of_a_range_once(void **state)
{
    struct tf_range range = tf_level(136279841, 43);
    struct tf_method method = {tf_testers, false, 20, 1};
    struct tf_plan plan = tf_plan_for(&test_device()->info, &range, &method);
    plan.constants.run_length = 3;
    static struct tf_sheet sheet;
    uint128_t count_after = 0, sum_after = 0;
    for (unsigned class = TF_CLASSES; class --;) {
        for (uint128_t k = range.end_k - 1 - (range.end_k - 1 - class) % TF_CLASSES;
             k >= range.first_k; k -= TF_CLASSES) {
            uint128_t f = 2 * k * range.exponent + 1;
            if ((f + 1) % 8 > 2 || f % 3 == 0 || f % 5 == 0 || f % 7 == 0 || f % 11 == 0)
                continue;
            count_after++;
            sum_after += f;

            struct tf_cursor cursor = {class, (k - range.first_k) / TF_CLASSES};
            assert_true(tf_remaining(&range, cursor) == (double)count_after);
            uint128_t sum = 0;
            for (unsigned runs; (runs = tf_plan_lot(&plan, 0, &cursor, &sheet).run_count);)
                for (const struct tf_run *run = sheet.runs; run < sheet.runs + runs; run++)
                    for (unsigned at = 0; at < run->length; at++)
                        sum += tf_plan_candidate(&plan, run, at);
            assert_true(sum == sum_after);
        }
    }
    assert_true(count_after > 960 * 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sieve_leaves_exactly_what_the_hosts_does),
        cmocka_unit_test(random_ranges_agree_with_brute_force),
        cmocka_unit_test(known_factors_are_found_by_each_tester),
        cmocka_unit_test(a_specialised_kernel_finds_its_factor),
        cmocka_unit_test(the_selftest_passes_and_can_fail),
        cmocka_unit_test(lots_cover_the_rest_of_a_range_once),
    };
    search = tf_search_new(test_device(), UINT64_MAX);
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    tf_search_free(search);
    return failed;
}
