/* PRP, LL and CERT jobs on sound arithmetic, against known answers and plain GMP. */
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "base/store.h"
#include "gpu/checked/milestones.h"
#include "gpu/residue/mersenne.h"
#include "protocol/divisor.h"
#include "protocol/proof.h"
#include "tests/support/primality.h"

static bool is_prime(unsigned n)
{
    for (unsigned d = 2; d * d <= n; d++)
        if (n % d == 0)
            return false;
    return true;
}

static void both_tests_find_just_the_mersenne_primes(void **state)
{
    static const unsigned known[] = {2, 3, 5, 7, 13, 17, 19, 31, 61, 89, 107, 127, 0};
    const unsigned *next = known;
    for (unsigned p = 2; p < 140; p++) {
        if (!is_prime(p))
            continue;
        bool expected = p == *next;
        next += expected;
        struct rig prp = rig_new("%u", p), ll = rig_new("Test=%u", p);
        prp.setup.settings.proof_power = PROOF_MAX_POWER;
        struct result by_prp = rig_result(&prp), by_ll = rig_result(&ll);
        assert_int_equal(by_prp.is_prime, expected);
        assert_int_equal(by_ll.is_prime, expected);
        assert_int_equal(by_prp.res64 == 1, expected);
        assert_int_equal(by_ll.res64 == 0, expected);
        assert_int_equal(by_prp.proof_power > 0, p > 2);
        assert_int_equal(result_error_total(&by_prp.errors) + result_error_total(&by_ll.errors), 0);
    }
}

static void each_residue_type_is_its_power_of_three(void **state)
{
    mpz_t m, expected;
    mpz_inits(m, expected, NULL);
    static const unsigned exponents[] = {3, 11, 2699, 2281};
    for (size_t i = 0; i < 4; i++)
        for (unsigned type = 1; type <= 5; type++) {
            mersenne_number(m, exponents[i]);
            mpz_set_si(expected, type == 3 || type == 4 ? 1 : -1);
            mpz_add(expected, expected, m);
            mpz_fdiv_q_2exp(expected, expected, type == 2 || type == 4);
            mpz_t three;
            mpz_init_set_ui(three, 3);
            mpz_powm(expected, three, expected, m);
            mpz_clear(three);
            mpz_fdiv_r_2exp(expected, expected, 2048);
            char digits[513];
            gmp_snprintf(digits, sizeof digits, "%0512ZX", expected);

            struct rig rig = rig_new("PRP=1,2,%u,-1,99,0,3,%u", exponents[i], type);
            rig.setup.settings.proof_power = 1;
            struct result result = rig_result(&rig);
            assert_string_equal(result.res2048, digits);
            assert_int_equal(result.res64, mpz_get_ui(expected));
            assert_int_equal(result.residue_type, type == 5 ? 1 : type);
            assert_int_equal(result.is_prime, mpz_probab_prime_p(m, 10) > 0);
            assert_int_equal(result.proof_power, 1);
        }
    mpz_clears(m, expected, NULL);
}

static void a_cofactor_is_prime_only_with_all_its_factors(void **state)
{
    for (int all = 0; all < 2; all++) {
        struct rig rig = rig_new("PRP=1,2,2699,-1,\"5399,307687,1187561,7570504839257%s\"",
                                 all ? ",1987104667810711" : "");
        struct result result = rig_result(&rig);
        assert_int_equal(result.is_prime, all);
        assert_int_equal(result.res64, 0x52500F9A3DD786FC);
        assert_int_equal(result.residue_type, 5);
    }
}

/* A double check has to match the first test, which some programs made mod the cofactor itself. */
static void a_cofactor_has_a_residue_of_each_type(void **state)
{
    static const char *const known[] = {"5399",
                                        "5399,307687,1187561,7570504839257,1987104667810711"};
    mpz_t cofactor, power, expected;
    mpz_inits(cofactor, power, expected, NULL);
    for (int is_prime = 0; is_prime < 2; is_prime++) {
        factors_product(power, known[is_prime]);
        mersenne_number(cofactor, 2699);
        mpz_divexact(cofactor, cofactor, power);
        for (unsigned type = 1; type <= 4; type++) {
            mpz_set_si(power, type <= 2 ? -1 : 1);
            mpz_add(power, power, cofactor);
            mpz_fdiv_q_2exp(power, power, type % 2 == 0);
            mpz_set_ui(expected, 3);
            mpz_powm(expected, expected, power, cofactor);

            struct rig rig = rig_new("PRPDC=1,2,2699,-1,99,0,3,%u,\"%s\"", type, known[is_prime]);
            rig.setup.settings.proof_power = 3;
            rig_run_to(&rig, 100);
            rig_stop(&rig);
            struct result result = rig_result(&rig);
            assert_int_equal(result.res64, mpz_get_ui(expected));
            assert_int_equal(result.is_prime, is_prime);
            assert_int_equal(result.residue_type, type);
            assert_int_equal(result.proof_power, 0);
        }
    }
    mpz_clears(cofactor, power, expected, NULL);
}

static void lines_that_cannot_be_run_are_declined(void **state)
{
    static const char *const cases[][2] = {
        {"PRP=1,2,2699,-1,99,0,5,1", "base 5"},
        {"PRP=1,2,3321928097,-1", "limit"},
        {"Test=3321928097", "limit"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct workline line;
        struct error err;
        assert_false(workline_parse(cases[i][0], &line, &err) > 0 && work_kind_for(&line, &err));
        assert_non_null(strstr(err.text, cases[i][1]));
    }
}

static void shifts_vary_and_outlast_a_stop(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        uint64_t shifts[4];
        for (size_t i = 0; i < 4; i++) {
            struct rig rig = rig_new(is_ll ? "Test=2699" : "2699");
            rig_run_to(&rig, 10);
            rig_stop(&rig);
            shifts[i] = rig_finish(&rig).shift;
            assert_in_range(shifts[i], 1, 2698);
            assert_int_equal(rig_result(&rig).shift, shifts[i]);
        }
        assert_false(shifts[0] == shifts[1] && shifts[1] == shifts[2] && shifts[2] == shifts[3]);
    }
}

static void a_stop_loses_nothing_and_damage_one_generation(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        struct rig rig = rig_new(is_ll ? "Test=2699" : "2699");
        uint64_t reached[2];
        for (int i = 0; i < 2; i++) {
            rig_run_to(&rig, rig_progress(&rig).iteration + 2);
            reached[i] = rig_progress(&rig).iteration;
            rig_stop(&rig);
            assert_int_equal(rig_progress(&rig).iteration, reached[i]);
        }
        rig_kill(&rig);
        rig_damage(&rig, "checkpoint");
        assert_int_equal(rig_progress(&rig).iteration, reached[0]);

        struct result result = rig_result(&rig);
        assert_int_equal(result.res64, is_ll ? 0x0A651C3F695DE632 : 0x52500F9A3DD786FC);
        assert_int_equal(result_error_code(&result.errors), 0); /* the card did no wrong */
    }
}

static void another_jobs_checkpoint_is_not_used(void **state)
{
    struct rig first = rig_new("Test=2699"), second = rig_new("2699");
    rig_run_to(&first, 10);
    rig_stop(&first);
    first.setup.line = second.setup.line;
    assert_int_equal(rig_result(&first).res64, 0x52500F9A3DD786FC);
    rig_free(&second);
}

static void checkpoints_come_by_elapsed_time(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        struct rig rig = rig_new(is_ll ? "Test=9973" : "9973");
        rig_run_to(&rig, 10);
        rig_kill(&rig);
        assert_false(rig_has_file(&rig, "checkpoint"));

        rig.setup.settings.checkpoint_seconds = 0;
        rig_run_to(&rig, 100);
        uint64_t reached = rig_progress(&rig).iteration;
        rig_kill(&rig);
        assert_int_equal(rig_progress(&rig).iteration, reached);
        rig_free(&rig);
    }
}

static void a_benchmark_does_exactly_its_squarings(void **state)
{
    static const uint64_t counts[] = {1, 2, 3, 100, 1276, 1277, 1279, 3000, 0};
    mpz_t expected;
    mpz_init(expected);
    for (int is_ll = 0; is_ll < 2; is_ll++)
        for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
            struct rig rig = rig_new_benchmark(is_ll ? "Test" : "PRP", 1279, counts[i]);
            rig.sample.seconds = counts[i] ? 0 : 0.02;
            struct work_progress progress = rig_finish_benchmark(&rig);
            assert_int_equal(result_error_total(&progress.errors), 0);
            if (counts[i])
                assert_int_equal(progress.iteration, counts[i]);
            (is_ll ? reference_s : reference_x)(expected, 1279, progress.iteration);
            assert_int_equal(progress.res64, mpz_get_ui(expected));
        }
    mpz_clear(expected);
}

static void a_cert_hashes_its_last_residue(void **state)
{
    struct rig rig = rig_new("Cert=%032d,1,2,2699,-1,100", 1);
    char bytes[338] = {0};
    struct iovec file = {bytes, sizeof bytes};
    assert_null(work_open(&rig.setup, &rig.err));
    assert_non_null(strstr(rig.err.text, "start value"));

    /* Zero, and then one byte short. */
    for (; file.iov_len > 336; file.iov_len--, bytes[0] = 3) {
        store_replace(rig.setup.dir, WORK_CERT_START_FILE, NULL, &file, 1, &rig.err);
        assert_null(work_open(&rig.setup, &rig.err));
        assert_int_equal(rig.err.kind, ERROR_DAMAGED);
    }
    file.iov_len = sizeof bytes;
    store_replace(rig.setup.dir, WORK_CERT_START_FILE, NULL, &file, 1, &rig.err);
    rig_run_to(&rig, 2);
    uint64_t reached = rig_progress(&rig).iteration;
    rig_stop(&rig);
    assert_int_equal(rig_progress(&rig).iteration, reached);
    struct result result = rig_result(&rig);
    assert_string_equal(result.sha3_hash,
                        "bca149da97471465d60032d7adfa3dac473152934f53913b46b333608ed6f73f");
}

static void assert_milestones(const struct rig *rig, bool is_ll, uint64_t p, size_t count)
{
    struct error err;
    json_t *list = work_read_milestones(rig->setup.dir, &err);
    assert_ok(list, &err);
    assert_int_equal(json_array_size(list), count);
    mpz_t x;
    mpz_init_set_ui(x, is_ll ? 4 : 3);
    for (size_t i = 0; i < count; i++) {
        for (int k = 0; k < 1000; k++) {
            mpz_mul(x, x, x);
            mpz_sub_ui(x, x, is_ll ? 2 : 0);
            mersenne_reduce(x, p);
        }
        const json_t *entry = json_array_get(list, i);
        assert_int_equal(field_integer(entry, "iteration"), 1000 * (i + 1));
        assert_int_equal(strtoull(field_text(entry, "res64"), NULL, 16), mpz_get_ui(x));
    }
    mpz_clear(x);
    json_decref(list);
}

static void milestones_outlast_stops_and_lost_checkpoints(void **state)
{
    for (int is_ll = 0; is_ll < 2; is_ll++) {
        struct rig rig = rig_new(is_ll ? "Test=100003" : "100003");
        rig_run_to(&rig, 1000);
        assert_int_equal(rig_progress(&rig).milestone.iteration, is_ll ? 1000 : 0); /* unchecked */
        rig_stop(&rig);
        assert_int_equal(rig_progress(&rig).milestone.iteration, 1000);
        rig_run_to(&rig, 2000);
        rig_stop(&rig);
        rig_damage(&rig, "checkpoint");
        rig_run_to(&rig, 3000);
        rig_stop(&rig);
        assert_milestones(&rig, is_ll, 100003, 3);
        rig_free(&rig);
    }
}

static void milestones_are_few_and_include_those_of_check_ins(void **state)
{
    struct milestones milestones;
    struct error err;
    const struct work_setup setup = {.line.exponent = 147800021, .dir = -1};
    assert_ok(milestones_open(&milestones, &setup, &err) == 0, &err);
    for (uint64_t k = 1000; k < 147800021; k = milestones_next(&milestones, k)) {
        milestones_note(&milestones, (struct milestone){k, k + 1});
        assert_ok(milestones_confirm(&milestones, k, &err) == 0, &err);
        struct work_progress progress = {0};
        milestones_progress(&milestones, &progress);
        assert_int_equal(progress.milestone.res64, k + 1);
        if (k < 5000000)
            assert_int_equal(progress.interim.iteration, k < 500000 ? 0 : 500000);
        else
            assert_int_equal(progress.interim.iteration, k - k % 5000000);
    }
    assert_int_equal(milestones.count, 183);
    milestones_close(&milestones);
}

static void milestones_cost_under_a_thousandth_of_any_test(void **state)
{
    struct device gpu = {.info.is_gpu = true};
    for (uint64_t p = MILESTONES_MIN_EXPONENT; p < RING_MAX_EXPONENT; p += p / 50)
        for (int shares = 0; shares < 2; shares++) {
            const struct work_setup setup = {&gpu, {.exponent = p}, {.shares_card = shares}, -1};
            struct milestones milestones;
            struct error err;
            assert_ok(milestones_open(&milestones, &setup, &err) == 0, &err);
            uint64_t count = 0, interims = 0;
            for (uint64_t k = 0; (k = milestones_next(&milestones, k)) < p; count++)
                interims += k == 500000 || k % 5000000 == 0;
            assert_true(1000 * count * milestones_cost(&setup) < p);
            assert_int_equal(interims, (p > 500000) + (p - 1) / 5000000);
            assert_true(p < 50000000 || milestones_next(&milestones, 0) == 1000);
            milestones_close(&milestones);
        }
}

/* Each takes over from the other's checkpoint twice or more. */
static struct result result_by_both_transforms(struct rig *rig)
{
    rig->setup.device = test_device();
    for (uint64_t leg = 1; leg <= 4; leg++) {
        rig->setup.settings.transform = leg % 2 ? TRANSFORM_INTEGER : TRANSFORM_FP64;
        const struct work_progress start = rig_progress(rig);
        assert_true(start.iteration >= 50 * (leg - 1));
        rig_run_to(rig, start.iteration + 50);
        const struct work_progress end = rig_progress(rig);
        assert_non_null(strstr(end.detail, leg % 2 ? "M61" : "FP64"));
        rig_stop(rig);
    }
    rig->setup.settings.transform = TRANSFORM_INTEGER;
    return rig_result(rig);
}

static void tests_on_the_device_match_known_answers(void **state)
{
    struct rig prp = rig_new("21701"), ll = rig_new("Test=21701");
    prp.setup.settings.proof_power = 4;
    struct result by_prp = result_by_both_transforms(&prp), by_ll = result_by_both_transforms(&ll);
    assert_true(by_prp.is_prime && by_ll.is_prime);
    assert_true(by_prp.fft_length && by_ll.fft_length);
    assert_int_equal(by_prp.proof_power, 4);
    assert_int_equal(result_error_total(&by_prp.errors) + result_error_total(&by_ll.errors), 0);
}

/* Splits the next row of a table of vectors into its first five columns. */
static bool read_row(FILE *table, char row[1024], char *columns[5])
{
    if (!fgets(row, 1024, table))
        return false;
    for (size_t i = 0; i < 5; i++)
        columns[i] = strsep(&row, "\t");
    return true;
}

/* The rows up to an exponent, and up to so many squarings times bits. Returns how many of them ran
 * on that transform. */
static unsigned match_residues(enum transform_choice transform, uint64_t largest, uint64_t work)
{
    FILE *table = test_shared_file("vectors/residues.tsv");
    char row[1024], *columns[5];
    unsigned transformed = 0;
    for (read_row(table, row, columns); read_row(table, row, columns);) {
        uint64_t p = strtoull(columns[1], NULL, 10), n = strtoull(columns[2], NULL, 10);
        if (p > largest || p * n > work)
            continue;
        struct rig rig = rig_new_benchmark(strcmp(columns[0], "ll") == 0 ? "Test" : "PRP", p, n);
        rig.setup.device = test_device();
        rig.setup.settings.transform = transform;
        struct work_progress progress = rig_finish_benchmark(&rig);
        assert_int_equal(progress.res64, strtoull(columns[3], NULL, 16));
        assert_int_equal(result_error_total(&progress.errors), 0);
        transformed += runs_on(&progress, transform);
    }
    fclose(table);
    return transformed;
}

static void shared_residues_match(void **state)
{
    assert_true(match_residues(TRANSFORM_FP64, 120000, 70000000) >= 40);
    assert_true(match_residues(TRANSFORM_INTEGER, 48000, 32000000) >= 18);
}

static void shared_whole_tests_match(void **state)
{
    FILE *table = test_shared_file("vectors/final.tsv");
    char row[1024], *columns[5];
    unsigned matched = 0, transformed = 0;
    for (read_row(table, row, columns); read_row(table, row, columns);) {
        const char *kind = columns[0];
        const unsigned p = (unsigned)strtoul(columns[1], NULL, 10);
        bool both = strcmp(kind, "prime") == 0;
        for (int i = 0; i <= both && p < 30000; i++, matched++) {
            struct rig rig = strcmp(kind, "cofactor") == 0
                                 ? rig_new("PRP=1,2,%u,-1,\"%s\"", p, columns[2])
                                 : rig_new(i || *kind == 'l' ? "Test=%u" : "%u", p);
            /* Each takes a second there. The primes have a test of their own. */
            rig.setup.device = p < 24000 && !both ? test_device() : NULL;
            struct result result = rig_result(&rig);
            assert_int_equal(result.is_prime, *columns[3] == 'P');
            assert_true(both || result.res64 == strtoull(columns[4], NULL, 16));
            assert_int_equal(result_error_total(&result.errors), 0);
            transformed += result.fft_length > 0;
        }
    }
    fclose(table);
    assert_true(matched > 100 && transformed >= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_tests_find_just_the_mersenne_primes),
        cmocka_unit_test(each_residue_type_is_its_power_of_three),
        cmocka_unit_test(a_cofactor_is_prime_only_with_all_its_factors),
        cmocka_unit_test(a_cofactor_has_a_residue_of_each_type),
        cmocka_unit_test(lines_that_cannot_be_run_are_declined),
        cmocka_unit_test(shifts_vary_and_outlast_a_stop),
        cmocka_unit_test(a_stop_loses_nothing_and_damage_one_generation),
        cmocka_unit_test(another_jobs_checkpoint_is_not_used),
        cmocka_unit_test(checkpoints_come_by_elapsed_time),
        cmocka_unit_test(a_benchmark_does_exactly_its_squarings),
        cmocka_unit_test(a_cert_hashes_its_last_residue),
        cmocka_unit_test(milestones_outlast_stops_and_lost_checkpoints),
        cmocka_unit_test(milestones_are_few_and_include_those_of_check_ins),
        cmocka_unit_test(milestones_cost_under_a_thousandth_of_any_test),
        cmocka_unit_test(tests_on_the_device_match_known_answers),
        cmocka_unit_test(shared_residues_match),
        cmocka_unit_test(shared_whole_tests_match),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
