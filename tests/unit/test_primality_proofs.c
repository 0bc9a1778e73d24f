/* Proofs: their waypoints, making them through stops and damage, verifying them, and adopted tests.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/store.h"
#include "gpu/prp/adopt.h"
#include "gpu/prp/verifier.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/primality.h"

#define RES64_2699 0x52500F9A3DD786FC
#define MD5_2699_3 "7f1db5a62bf6a38c0fcbcb5cc1a9b432"

static size_t full_batch = 1;

size_t __wrap_ring_full_batch(const struct ring *ring)
{
    return full_batch;
}

static struct rig proving(const char *line, unsigned power)
{
    struct rig rig = rig_new("%s", line);
    rig.setup.settings.proof_power = power;
    return rig;
}

static struct result proved(const char *line, unsigned power)
{
    struct rig rig = proving(line, power);
    return rig_result(&rig);
}

static bool holds(int dir, const char *name, struct error *err)
{
    struct guard guard = {0};
    struct verifier verifier;
    int rc = verifier_open(&verifier, dir, name, &guard, 60, err);
    guard.exponent = verifier.header.test.exponent;
    if (rc == 0)
        rc = guard_open(&guard, err);
    while (rc == 0)
        rc = verifier_advance(&verifier, 1, err);
    verifier_close(&verifier);
    guard_close(&guard);
    assert_true(rc > 0 || err->kind == ERROR_INPUT);
    return rc > 0;
}

static bool bytes_hold(int dir, const void *bytes, size_t size, struct error *err)
{
    int fd = openat(dir, "copy", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    assert_int_equal(store_write_all(fd, bytes, size), 0);
    close(fd);
    return holds(dir, "copy", err);
}

static void waypoints_rise_and_nest(void **state)
{
    static const uint64_t kept[] = {0, 338, 675, 1013, 1350, 1688, 2025, 2363, 2699};
    for (uint64_t i = 0; i <= 8; i++)
        assert_int_equal(proof_waypoint(2699, 3, i), kept[i]);

    for (uint64_t p = 3; p < 3000; p += 2) {
        unsigned power = proof_possible_power(p, 99);
        for (uint64_t i = 1; i <= 1u << power; i++) {
            uint64_t k = proof_waypoint(p, power, i);
            assert_int_equal(proof_last_waypoint(p, power, k), i);
            assert_int_equal(proof_last_waypoint(p, power, k - 1), i - 1);
            assert_true(i % 2 || k == proof_waypoint(p, power - 1, i / 2));
        }
    }
}

static void the_best_power_follows_the_exponent(void **state)
{
    static const uint64_t cases[][2] = {{2, 0},          {3, 1},          {110503, 5},
                                        {900001, 6},     {82589933, 9},   {136279841, 10},
                                        {999999937, 11}, {2147483647, 12}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(proof_best_power(cases[i][0]), cases[i][1]);
    assert_in_range(proof_disk_space(136279841, 10), 17600000000, 17900000000);
    assert_int_equal(proof_disk_space(136279841, 0), 0);
}

static void proofs_match_known_ones(void **state)
{
    assert_string_equal(proved("2699", 3).proof_md5, MD5_2699_3);
    assert_string_equal(proved("11213", 5).proof_md5, "1ad0f3b1dac1fe6832bdf6fe427f595b");
    assert_string_equal(proved("10007", 8).proof_md5, "65a4ae1eef2d0ac5537025802f824469");
    assert_string_equal(proved("PRP=1,2,2699,-1,\"5399\"", 3).proof_md5,
                        "9228e03ee4a13fea46884a1ed3cb11c6");
    assert_string_equal(proved("PRP=1,2,2699,-1,99,0,3,2", 3).proof_md5, MD5_2699_3);
}

/* As when a job moves between cards, or between company and running alone. */
static void batches_of_any_width_go_on_from_each_other(void **state)
{
    static const size_t widths[] = {1, 64, 2, 1, 5, 8, 3};
    for (size_t first = 0; first < 3; first++) {
        struct rig rig = proving("10007", 8);
        struct work *work = work_open(&rig.setup, &rig.err);
        assert_ok(work, &rig.err);
        enum work_state step = WORK_RUNNING;
        for (size_t i = first; step == WORK_RUNNING; i++) {
            full_batch = first ? widths[i % COUNT_OF(widths)] : 64;
            step = work_advance(work, &rig.err);
        }
        work_close(work);
        full_batch = 1;
        const struct result result = rig_result(&rig);
        assert_string_equal(result.proof_md5, "65a4ae1eef2d0ac5537025802f824469");
    }
}

static void only_a_prime_keeps_its_residues(void **state)
{
    for (int is_prime = 0; is_prime < 2; is_prime++) {
        struct rig rig = proving(is_prime ? "1279" : "1277", 2);
        struct result first = rig_finish(&rig);
        assert_int_equal(rig_has_file(&rig, "residues"), is_prime);

        /* As after a crash before the result was recorded. */
        rig.setup.settings.proof_power = 0;
        assert_string_equal(rig_finish(&rig).proof_md5, first.proof_md5);
        assert_true(holds(rig.setup.dir, WORK_PROOF_FILE, &rig.err));
        rig_free(&rig);
    }
}

static void any_change_to_a_proof_is_refused(void **state)
{
    struct rig rig = proving("PRP=1,2,131,-1,\"263\"", 2);
    rig_finish(&rig);
    int dir = rig.setup.dir;
    size_t size = 0, body = 3 * proof_residue_size(131);
    char *bytes = store_read(dir, WORK_PROOF_FILE, 1000, &size, &rig.err);
    assert_true(bytes_hold(dir, bytes, size, &rig.err));
    assert_false(bytes_hold(dir, bytes, size + 1, &rig.err));
    for (size_t i = 0; i < size; i++) {
        assert_false(bytes_hold(dir, bytes, i, &rig.err));
        for (int bit = 0; bit < 8; bit++) {
            bytes[i] = (char)(bytes[i] ^ 1 << bit);
            assert_false(bytes_hold(dir, bytes, size, &rig.err));
            bytes[i] = (char)(bytes[i] ^ 1 << bit);
        }
    }

    /* Zeros satisfy the equation, and so do residues that multiply to zero. */
    memset(bytes + size - body, 0, body);
    assert_false(bytes_hold(dir, bytes, size, &rig.err));
    static const char divisors[] =
        "PRP PROOF\nVERSION=2\nHASHSIZE=64\nPOWER=2\nNUMBER=M11\n\x17\0\x17\0\x59\0";
    assert_false(bytes_hold(dir, divisors, sizeof divisors - 1, &rig.err));
    assert_non_null(strstr(rig.err.text, "multiply to zero"));
    free(bytes);
    rig_free(&rig);
}

static void other_kinds_of_proof_are_declined_by_name(void **state)
{
#define OPENING "PRP PROOF\nVERSION=2\nHASHSIZE=64\n"
    static const char *const cases[][2] = {
        {"", "PRP PROOF"},
        {"PRP PROOF\nVERSION=1\n", "VERSION=2"},
        {"PRP PROOF\nVERSION=2\nHASHSIZE=32\n", "HASHSIZE=64"},
        {OPENING "POWER=8x2\n", "partial"},
        {OPENING "POWER=0\n", "POWER"},
        {OPENING "POWER=99999999999999999999\n", "POWER"},
        {OPENING "POWER=3\nBASE=5\nNUMBER=M2699\n", "BASE"},
        {OPENING "POWER=3\nNUMBER=F12\n", "Mersenne"},
        {OPENING "POWER=3\nNUMBER=M2699", "Mersenne"},
        {OPENING "POWER=3\nNUMBER=M2698\n", "prime"},
        {OPENING "POWER=3\nNUMBER=M2699/5398\n", "5398"},
        {OPENING "POWER=03\nNUMBER=M2699\n", "leading zeros"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        struct proof_header header;
        struct error err;
        assert_int_equal(proof_parse_header(cases[i][0], strlen(cases[i][0]), &header, &err), -1);
        assert_ok(strstr(err.text, cases[i][1]), &err);
    }
}

/* A reopened job first hashes its middles again, so it is given ever more steps. */
static void a_proof_outlasts_stops_and_crashes(void **state)
{
    struct result right = proved("2699", 6);
    for (int crash = 0; crash < 2; crash++) {
        struct rig rig = proving("2699", 6);
        rig.setup.settings.checkpoint_seconds = crash ? 0 : 3600;
        unsigned stops_in_proof = 0;
        for (double reached = 0; reached < 1;) {
            while (rig_progress(&rig).fraction <= reached)
                assert_ok(rig_step(&rig) != WORK_FAILED, &rig.err);
            reached = rig_progress(&rig).fraction;
            stops_in_proof += rig_progress(&rig).iteration == 2699;
            (crash ? rig_kill : rig_stop)(&rig);
            assert_true(rig_progress(&rig).fraction == reached);
        }
        assert_true(stops_in_proof > 10);
        struct result result = rig_result(&rig);
        assert_string_equal(result.proof_md5, right.proof_md5);
        assert_int_equal(result_error_total(&result.errors), 0);
    }
}

static void a_job_reopened_in_its_proof_has_an_eta(void **state)
{
    struct rig rig = proving("2699", 6);
    rig_run_to(&rig, 2699);
    rig_stop(&rig);
    for (double reached = rig_progress(&rig).fraction; rig_progress(&rig).fraction <= reached;)
        assert_int_equal(rig_step(&rig), WORK_RUNNING);
    assert_true(rig_progress(&rig).seconds_left > 0);
    rig_result(&rig);
}

static void assert_finishes_with_power(struct rig *rig, unsigned power)
{
    struct result result = rig_finish(rig);
    assert_int_equal(result.res64, RES64_2699);
    assert_int_equal(result.proof_power, power);
    assert_string_equal(result.proof_md5, proved("2699", power).proof_md5);
    assert_int_equal(rig_has_file(rig, WORK_PROOF_FILE), power > 0);
    rig_free(rig);
}

static void damage_lowers_the_power_a_little_or_is_mended(void **state)
{
    for (uint64_t index = 1; index < 16; index++) {
        struct rig rig = proving("2699", 4);
        rig_run_to(&rig, 2699);
        rig_damage(&rig, "residues/x%" PRIu64, proof_waypoint(2699, 4, index));
        assert_finishes_with_power(&rig, index % 2 ? 3 : index % 4 ? 2 : 4);
    }
}

static void losing_all_residues_costs_only_the_proof(void **state)
{
    struct rig rig = proving("2699", 4);
    rig_run_to(&rig, 2699);
    store_remove(rig.setup.dir, "residues", &rig.err);
    assert_finishes_with_power(&rig, 0);
}

static void a_damaged_middle_is_made_again(void **state)
{
    for (unsigned i = 0; i < 3; i++) {
        struct rig rig = proving("2699", 3);
        while (!rig_has_file(&rig, "proof.draft"))
            assert_ok(rig_step(&rig) != WORK_FAILED, &rig.err);
        rig_stop(&rig);
        rig_damage(&rig, "residues/m%u", i);
        assert_finishes_with_power(&rig, 3);
    }
}

static void a_wrong_residue_with_a_good_checksum_lowers_the_power(void **state)
{
    struct rig rig = proving("2699", 4);
    rig_run_to(&rig, 2699);
    mpz_t wrong;
    mpz_init_set_ui(wrong, 12345);
    adopt_proof_residue(rig.setup.dir, &rig.setup.line,
                        &(struct work_adoption){proof_waypoint(2699, 4, 6), wrong}, &rig.err);
    mpz_clear(wrong);
    assert_finishes_with_power(&rig, 2);
}

static void damage_is_found_during_the_test(void **state)
{
    struct rig rig = proving("2699", 6);
    rig.setup.settings.checkpoint_seconds = 0;
    rig_run_to(&rig, proof_waypoint(2699, 6, 2));
    rig_damage(&rig, "residues/x%" PRIu64, proof_waypoint(2699, 6, 1));
    for (rig_step(&rig); strstr(rig_progress(&rig).detail, "proof power 6"); rig_step(&rig))
        usleep(50000);
    assert_non_null(strstr(rig_progress(&rig).detail, "proof power 5"));
    assert_finishes_with_power(&rig, 5);
}

static void a_reopened_job_may_lower_its_power_but_not_raise_it(void **state)
{
    for (unsigned power = 2; power <= 4; power += 2) {
        struct rig rig = proving("2699", 3);
        rig_run_to(&rig, 1000);
        rig_stop(&rig);
        rig.setup.settings.proof_power = power;
        assert_finishes_with_power(&rig, power < 3 ? power : 3);
    }
}

/* Writes what PRPLL would hold for M2699 at iteration k, with blocks of 200. */
static void adopt_at(struct rig *rig, uint64_t k, bool spoil, unsigned power)
{
    mpz_t x, product;
    mpz_init(x);
    mpz_init_set_ui(product, 1);
    for (uint64_t i = 1; proof_waypoint(2699, power, i) <= k; i++) {
        reference_x(x, 2699, proof_waypoint(2699, power, i));
        adopt_proof_residue(rig->setup.dir, &rig->setup.line,
                            &(struct work_adoption){proof_waypoint(2699, power, i), x}, &rig->err);
    }
    for (uint64_t i = 0; reference_x(x, 2699, i), i < k; i += 200) {
        mpz_mul(product, product, x);
        mersenne_reduce(product, 2699);
    }
    if (spoil)
        mpz_combit(product, 1000);
    const struct work_adoption saved = {k, product, 200, mpz_get_ui(x), 2};
    assert_ok(adopt_checkpoint(rig->setup.dir, &rig->setup.line, &saved, &rig->err) == 0,
              &rig->err);
    mpz_clears(x, product, NULL);
}

static void an_adopted_prp_test_goes_on_with_the_power_it_has(void **state)
{
    for (unsigned power = 0; power <= 6; power += 3) {
        struct rig rig = proving("2699", 5);
        adopt_at(&rig, 2000, false, power);
        assert_int_equal(rig_progress(&rig).iteration, 2000);
        assert_int_equal(rig_progress(&rig).res64, 0xa686b0abe819eac3);
        struct result result = rig_finish(&rig);
        assert_int_equal(result.shift, 0);
        assert_int_equal(result.errors.gerbicz, 2);
        assert_finishes_with_power(&rig, power < 5 ? power : 5);
    }
}

static void a_bad_adopted_checkpoint_falls_back_to_the_older(void **state)
{
    struct rig rig = proving("2699", 3);
    adopt_at(&rig, 400, false, 3);
    adopt_at(&rig, 2000, true, 3);
    assert_int_equal(rig_progress(&rig).iteration, 400);
    assert_finishes_with_power(&rig, 3);
}

static int adopt_ll(struct rig *rig, uint64_t iteration, const mpz_t s)
{
    const struct work_adoption saved = {iteration, s};
    return work_kind_of(WORK_LL)->adopt_checkpoint(rig->setup.dir, &rig->setup.line, &saved,
                                                   &rig->err);
}

static void an_adopted_ll_test_goes_on(void **state)
{
    struct rig rig = rig_new("Test=2699");
    mpz_t s;
    mpz_init(s);
    for (; mpz_cmp_ui(s, 2) <= 0; mpz_add_ui(s, s, 2))
        assert_int_equal(adopt_ll(&rig, 1000, s), -1);
    reference_s(s, 2699, 1000);
    assert_int_equal(adopt_ll(&rig, 2699, s), -1);
    assert_int_equal(adopt_ll(&rig, 1000, s), 0);
    mpz_clear(s);
    assert_int_equal(rig_progress(&rig).iteration, 1000);
    struct result result = rig_result(&rig);
    assert_int_equal(result.res64, 0x0A651C3F695DE632);
    assert_int_equal(result.shift, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waypoints_rise_and_nest),
        cmocka_unit_test(the_best_power_follows_the_exponent),
        cmocka_unit_test(proofs_match_known_ones),
        cmocka_unit_test(batches_of_any_width_go_on_from_each_other),
        cmocka_unit_test(only_a_prime_keeps_its_residues),
        cmocka_unit_test(any_change_to_a_proof_is_refused),
        cmocka_unit_test(other_kinds_of_proof_are_declined_by_name),
        cmocka_unit_test(a_proof_outlasts_stops_and_crashes),
        cmocka_unit_test(a_job_reopened_in_its_proof_has_an_eta),
        cmocka_unit_test(damage_lowers_the_power_a_little_or_is_mended),
        cmocka_unit_test(losing_all_residues_costs_only_the_proof),
        cmocka_unit_test(a_damaged_middle_is_made_again),
        cmocka_unit_test(a_wrong_residue_with_a_good_checksum_lowers_the_power),
        cmocka_unit_test(damage_is_found_during_the_test),
        cmocka_unit_test(a_reopened_job_may_lower_its_power_but_not_raise_it),
        cmocka_unit_test(an_adopted_prp_test_goes_on_with_the_power_it_has),
        cmocka_unit_test(a_bad_adopted_checkpoint_falls_back_to_the_older),
        cmocka_unit_test(an_adopted_ll_test_goes_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
