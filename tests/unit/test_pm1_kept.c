/* The shelf, and jobs that go on from it. Time is simulated, as in test_pm1.c. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/pm1/bounds.h"
#include "gpu/pm1/exponent.h"
#include "gpu/pm1/shelf.h"
#include "gpu/residue/batch.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/pm1.h"
#include "tests/support/primality.h"
#include "tests/support/shelved.h"

enum { FILE_SIZE = 4096, AMPLE = 1 << 20 };

static struct {
    _Atomic uint64_t microseconds;
    int dir;
    struct shelf *shelf;
    struct error err;
    uint64_t leg_max;
    unsigned triples, differences;
    unsigned multiply_in, square_in, register_in; /* calls until one goes wrong */
} world;

static int set_up(void **state)
{
    world.dir = test_directory(NULL);
    world.shelf = shelf_new(world.dir);
    world.leg_max = 1000000;
    world.multiply_in = world.square_in = world.register_in = 0;
    return 0;
}

static int tear_down(void **state)
{
    shelf_free(world.shelf);
    return close(world.dir);
}

static void empty_shelf(void)
{
    tear_down(NULL);
    world.dir = test_directory(NULL);
    world.shelf = shelf_new(world.dir);
}

double __wrap_clock_seconds(void)
{
    return 1e-6 * (double)atomic_fetch_add(&world.microseconds, 50000);
}

int __wrap_fsync(int fd)
{
    return 0;
}

int __wrap_costs_measure(struct costs *costs, struct guard *guard, const struct work_setup *setup,
                         struct error *err)
{
    *costs = test_costs(200, false);
    return 0;
}

uint64_t __wrap_stage1_leg_end(uint64_t from, uint64_t b1)
{
    return MIN(b1, from + world.leg_max);
}

__typeof__(residue_square_triple) __real_residue_square_triple;
void __wrap_residue_square_triple(struct residue *x, const struct residue *a)
{
    __real_residue_square_triple(x, a);
    world.triples++;
}

__typeof__(batch_multiply_by) __real_batch_multiply_by;
void __wrap_batch_multiply_by(struct batch x, struct sum a, struct sum m)
{
    __real_batch_multiply_by(x, a, m);
    world.differences += m.sign != 0;
}

static bool strikes(unsigned *countdown)
{
    return *countdown && --*countdown == 0;
}

__typeof__(residue_square) __real_residue_square;
void __wrap_residue_square(struct residue *x, const struct residue *a, uint64_t n)
{
    __real_residue_square(x, a, n);
    if (strikes(&world.square_in))
        residue_square_minus_bit(x, x, 7);
}

__typeof__(residue_multiply) __real_residue_multiply;
void __wrap_residue_multiply(struct residue *x, const struct residue *a, const struct residue *b)
{
    __real_residue_multiply(x, a, b);
    if (strikes(&world.multiply_in))
        residue_square_minus_bit(x, x, 7);
}

__typeof__(residue_new) __real_residue_new;
struct residue *__wrap_residue_new(struct ring *ring, struct error *err)
{
    if (!strikes(&world.register_in))
        return __real_residue_new(ring, err);
    error_set(err, ERROR_MEMORY, "out of memory");
    return NULL;
}

static struct rig begin(const char *line)
{
    struct rig rig = rig_new("%s", line);
    rig.setup.shelf = world.shelf;
    rig.setup.settings.shelf_budget = AMPLE;
    rig.setup.settings.checkpoint_seconds = 1;
    world.triples = world.differences = 0;
    return rig;
}

static struct result run(const char *line)
{
    struct rig rig = begin(line);
    return rig_result(&rig);
}

static struct shelf_label kept_for(uint64_t p)
{
    struct shelf_label label = {0};
    assert_ok(shelf_find(world.shelf, p, &label, &world.err) >= 0, &world.err);
    return label;
}

static int put(struct shelf_label label, uint64_t budget)
{
    mpz_t y;
    mpz_init_set_ui(y, 9);
    int rc = shelf_put(world.shelf, &label, y, y, budget, &world.err);
    mpz_clear(y);
    return rc;
}

static void a_higher_b1_goes_on_from_the_kept_one(void **state)
{
    assert_pm1_result(run(STAGE1_LINE "400,400"), 400, 0, "");
    assert_pm1_result(run(STAGE1_LINE "462,462"), 462, 0, "");
    assert_int_equal(world.triples, 0);
    assert_pm1_result(run(STAGE1_LINE "463,463"), 463, 0, STAGE1_FACTOR);
    assert_pm1_result(run(STAGE1_LINE "466,466"), 466, 0, STAGE1_FACTOR);
    assert_int_equal(world.triples, 0);
    assert_stage1_is_kept(world.shelf, 2017, 466);
}

static void a_higher_b2_does_only_the_new_primes(void **state)
{
    assert_pm1_result(run(STAGE2_LINE "500,21162"), 500, 21162, "");
    unsigned whole = world.differences;
    assert_pm1_result(run(STAGE2_LINE "500,22000"), 500, 22000, STAGE2_FACTOR);
    assert_int_equal(world.triples, 0);
    assert_in_range(world.differences, 1, whole / 10);
}

static void a_higher_b1_does_all_of_stage_2_again(void **state)
{
    assert_pm1_result(run(STAGE2_LINE "336,30000"), 336, 30000, "");
    assert_pm1_result(run(STAGE2_LINE "337,25000"), 337, 25000, STAGE2_FACTOR);
    assert_int_equal(world.triples, 0);
}

static void a_factor_in_the_kept_part_is_found_unless_the_line_lists_it(void **state)
{
    assert_pm1_result(run(STAGE2_LINE "500,22000,\"" STAGE2_FACTOR "\""), 500, 22000, "");
    assert_pm1_result(run(STAGE2_LINE "500,22100"), 500, 22100, STAGE2_FACTOR);
    assert_pm1_result(run(STAGE2_LINE "500,22200,\"" STAGE2_FACTOR "\""), 500, 22200, "");
}

static void a_gap_in_stage_2_is_neither_kept_nor_claimed(void **state)
{
    run(STAGE2_LINE "500,10000");
    struct result result = run(STAGE2_LINE "500,30000,0,29000");
    assert_int_equal(result.b2_start, 29000);
    assert_string_equal(result.factors, "");
    assert_int_equal(kept_for(2239).b2, 10000);
    assert_pm1_result(run(STAGE2_LINE "500,30000,0,5000"), 500, 30000, STAGE2_FACTOR);
}

static void a_stage_2_that_a_factor_ends_is_kept_as_far_as_it_came(void **state)
{
    assert_pm1_result(run(STAGE1_LINE "500,5000000000"), 500, 0, STAGE1_FACTOR);
    assert_stage1_is_kept(world.shelf, 2017, 500);
    assert_in_range(kept_for(2017).b2, 500, 1000000);
}

static void a_lower_b1_gets_the_kept_one_and_a_mere_repeat_runs_afresh(void **state)
{
    run(BARREN_LINE "500,5000");
    assert_pm1_result(run(BARREN_LINE "300,6000"), 500, 6000, "");
    assert_int_equal(world.triples, 0);
    assert_pm1_result(run(BARREN_LINE "500,6000"), 500, 6000, "");
    assert_true(world.triples > 0);
    assert_pm1_result(run(BARREN_LINE "300,1000"), 300, 1000, "");
    assert_int_equal(kept_for(2029).b2, 6000);
}

static void a_test_leaves_its_ride_and_takes_what_is_kept(void **state)
{
    struct rig rig = begin("B1=500,B2=5000;PRP=1,2,2029,-1,0,1");
    while (rig_step(&rig) != WORK_DONE)
        continue;
    rig_free(&rig);
    assert_stage1_is_kept(world.shelf, 2029, 500);

    run(STAGE2_LINE "500,21000");
    assert_pm1_result(run("B1=500,B2=21200;PRP=1,2,2239,-1,0,1"), 500, 21200, STAGE2_FACTOR);
    assert_in_range(world.differences, 1, 50);
}

static void legs_of_any_length_lead_to_the_same_y(void **state)
{
    for (int trial = 0; trial < 10; trial++) {
        empty_shelf();
        world.leg_max = test_random(1, trial < 3 ? 5 : 200);
        assert_pm1_result(run(BARREN_LINE "260,260"), 260, 0, "");
        assert_stage1_is_kept(world.shelf, 2029, 260);
    }
}

static void a_leg_runs_at_the_highest_b1(void **state)
{
    const uint64_t from = PM1_MAX_B1 - 500;
    assert_int_equal(put((struct shelf_label){2029, from, from}, AMPLE), 1);
    assert_pm1_result(run(BARREN_LINE "1e11,1"), PM1_MAX_B1, 0, "");

    mpz_t y, product, expected, modulus;
    mpz_inits(y, product, modulus, NULL);
    mpz_init_set_ui(expected, 9);
    mersenne_number(modulus, 2029);
    for (uint64_t n = from + 1; n <= PM1_MAX_B1; n++)
        if (test_is_prime(n))
            mpz_powm_ui(expected, expected, n, modulus);
    struct shelf_label label = kept_for(2029);
    assert_ok(shelf_read(world.shelf, &label, y, product, &world.err) == 0, &world.err);
    assert_int_equal(mpz_cmp(y, expected), 0);
    mpz_clears(y, product, expected, modulus, NULL);
}

static void a_kill_or_a_stop_at_any_step_of_an_extension_changes_nothing(void **state)
{
    world.leg_max = 150;
    for (unsigned steps = 0, done = false; !done; steps++) {
        empty_shelf();
        run(STAGE2_LINE "100,100");
        struct rig rig = begin(STAGE2_LINE "500,500");
        rig_open(&rig);
        for (unsigned i = 0; i < steps && !done; i++)
            done = rig_step(&rig) != WORK_RUNNING;
        double fraction = rig_progress(&rig).fraction;
        if (steps % 2) {
            rig_kill(&rig);
        } else {
            rig_stop(&rig);
            assert_float_equal(rig_progress(&rig).fraction, fraction, 1e-6);
        }
        assert_pm1_result(rig_result(&rig), 500, 0, "");
        assert_stage1_is_kept(world.shelf, 2239, 500);
    }
}

static void a_resumed_job_still_claims_its_kept_stage_2(void **state)
{
    run(STAGE2_LINE "500,21200");
    struct rig rig = begin(STAGE2_LINE "500,21300");
    rig_open(&rig);
    rig_kill(&rig);
    empty_shelf();
    rig.setup.shelf = world.shelf;
    assert_pm1_result(rig_result(&rig), 500, 21300, STAGE2_FACTOR);
    assert_int_equal(world.triples, 0);
}

static void an_error_anywhere_in_an_extension_is_caught(void **state)
{
    unsigned *const countdowns[] = {&world.multiply_in, &world.square_in};
    unsigned caught = 0;
    for (unsigned call = 2; call < 300; call += 3) {
        empty_shelf();
        run(BARREN_LINE "100,100");
        *countdowns[call % 2] = call / 2;
        caught += run(BARREN_LINE "250,250").errors.gerbicz;
        *countdowns[call % 2] = 0;
        assert_stage1_is_kept(world.shelf, 2029, 250);
    }
    assert_true(caught > 50);
}

static void an_extension_that_finds_no_memory_fails_and_loses_nothing(void **state)
{
    unsigned failures = 0;
    for (unsigned call = 1; call < 20; call++) {
        empty_shelf();
        run(BARREN_LINE "100,100");
        struct rig rig = begin(BARREN_LINE "400,400");
        rig_run_to(&rig, 20);
        rig_stop(&rig);
        world.register_in = call;
        rig.job = work_open(&rig.setup, &rig.err);
        if (rig.job && rig_step(&rig) == WORK_FAILED) {
            assert_int_equal(rig.err.kind, ERROR_MEMORY);
            assert_int_equal(work_checkpoint(rig.job, &rig.err), -1);
            rig_kill(&rig);
            failures++;
        }
        world.register_in = 0;
        assert_true(rig_progress(&rig).iteration >= 20);
        rig_result(&rig);
        assert_stage1_is_kept(world.shelf, 2029, 400);
    }
    assert_true(failures > 0);
}

static void a_damaged_or_renamed_file_leads_to_a_fresh_run(void **state)
{
    run(STAGE2_LINE "500,500");
    struct rig shelf = {.setup.dir = world.dir};
    rig_damage(&shelf, "stage1/M2239-500-500");
    assert_pm1_result(run(STAGE2_LINE "500,22000"), 500, 22000, STAGE2_FACTOR);
    assert_true(world.triples > 0);

    assert_int_equal(
        renameat(world.dir, "stage1/M2239-500-22000", world.dir, "stage1/M2017-500-500"), 0);
    shelf_free(world.shelf);
    world.shelf = shelf_new(world.dir);
    assert_pm1_result(run(STAGE1_LINE "600,600"), 600, 0, STAGE1_FACTOR);
    assert_true(world.triples > 0);
}

static void the_lowest_b1_gives_way_but_never_an_import(void **state)
{
    const uint64_t budget = 3 * FILE_SIZE;
    assert_int_equal(put((struct shelf_label){101, 10, 10, .is_imported = true}, budget), 1);
    assert_int_equal(put((struct shelf_label){103, 900, 900}, budget), 1);
    assert_int_equal(put((struct shelf_label){107, 50, 50}, budget), 1);
    assert_int_equal(put((struct shelf_label){109, 40, 40}, budget), -1);
    assert_int_equal(world.err.kind, ERROR_INPUT);
    assert_int_equal(put((struct shelf_label){113, 50, 50}, budget), 1);
    assert_int_equal(put((struct shelf_label){113, 50, 70}, budget), 1);
    assert_int_equal(put((struct shelf_label){113, 49, 9000}, budget), 0);
    for (int reopened = 0; reopened < 2; reopened++) {
        assert_true(kept_for(101).is_imported);
        assert_int_equal(kept_for(103).b1, 900);
        assert_int_equal(kept_for(107).b1 + kept_for(109).b1, 0);
        assert_int_equal(kept_for(113).b2, 70);
        shelf_free(world.shelf);
        world.shelf = shelf_new(world.dir);
    }

    assert_int_equal(unlinkat(world.dir, "stage1/M113-50-50", 0), -1);
    assert_int_equal(kept_for(103).b1, 900);
    assert_int_equal(unlinkat(world.dir, "stage1/M103-900-900", 0), 0);
    assert_int_equal(kept_for(103).b1, 0);
    assert_int_equal(put((struct shelf_label){103, 900, 900}, budget), 1);
    assert_int_equal(kept_for(103).b1, 900);
    assert_int_equal(kept_for(113).b2, 70);
}

static void a_deleted_file_neither_keeps_one_out_nor_pushes_one_out(void **state)
{
    const uint64_t budget = 2 * FILE_SIZE;
    assert_int_equal(put((struct shelf_label){101, 10, 10}, budget), 1);
    assert_int_equal(put((struct shelf_label){103, 900, 900}, budget), 1);
    assert_int_equal(unlinkat(world.dir, "stage1/M103-900-900", 0), 0);
    assert_int_equal(put((struct shelf_label){107, 50, 50}, budget), 1);
    assert_int_equal(kept_for(101).b1, 10);

    assert_int_equal(unlinkat(world.dir, "stage1/M107-50-50", 0), 0);
    assert_int_equal(put((struct shelf_label){109, 5, 5}, budget), 1);
    assert_int_equal(kept_for(101).b1, 10);
}

static void a_fresh_run_replaces_a_wrong_kept_stage_1(void **state)
{
    assert_int_equal(put((struct shelf_label){2239, 500, 21000}, AMPLE), 1);
    assert_pm1_result(run(STAGE2_LINE "500,20000"), 500, 20000, "");
    assert_stage1_is_kept(world.shelf, 2239, 500);
    assert_pm1_result(run(STAGE2_LINE "500,22000"), 500, 22000, STAGE2_FACTOR);
}

static double chance_shown(const char *line)
{
    struct rig rig = begin(line);
    rig_open(&rig);
    rig_kill(&rig); /* so that it comes from the checkpoint */
    const double percent = strtod(strchr(rig_progress(&rig).detail, ',') + 1, NULL);
    rig_free(&rig);
    return percent;
}

static void the_chance_leaves_out_what_the_kept_run_would_have_found(void **state)
{
    const char *higher[] = {BARREN_LINE "600,20000,30", BARREN_LINE "4000,20000,30"};
    const double fresh[] = {chance_shown(higher[0]), chance_shown(higher[1])};
    const double earlier = chance_shown(BARREN_LINE "500,20000,30");
    run(BARREN_LINE "500,40000,30");
    for (size_t i = 0; i < COUNT_OF(higher); i++)
        assert_float_equal(chance_shown(higher[i]), (fresh[i] - earlier) / (1 - earlier / 100),
                           0.03);
    assert_true(earlier > 1 && chance_shown(BARREN_LINE "500,20000,30") == 0);
}

static void a_job_that_is_all_stage_2_starts_at_0_and_names_each_part(void **state)
{
    run(BARREN_LINE "500,20000");
    struct rig rig = begin(BARREN_LINE "500,24000");
    assert_true(rig_progress(&rig).fraction == 0);
    const char *parts[] = {"setting up stage 2", "in stage 2", "in the last GCD"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        while (!strstr(rig_progress(&rig).detail, parts[i]))
            assert_in_set(rig_step(&rig), ((uintmax_t[]){WORK_RUNNING, WORK_WAITING}), 2);
    assert_pm1_result(rig_result(&rig), 500, 24000, "");
}

static void an_import_with_only_its_gcd_left_survives_a_kill(void **state)
{
    assert_int_equal(put((struct shelf_label){2029, 500, 500, .is_imported = true}, AMPLE), 1);
    struct rig rig = begin(BARREN_LINE "500,500");
    rig_open(&rig);
    rig_kill(&rig);
    assert_non_null(strstr(rig_progress(&rig).detail, "in the last GCD"));
    assert_false(rig_has_file(&rig, "pm1.bad"));
    assert_pm1_result(rig_result(&rig), 500, 0, "");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_fresh_run_replaces_a_wrong_kept_stage_1),
        TEST(the_chance_leaves_out_what_the_kept_run_would_have_found),
        TEST(a_job_that_is_all_stage_2_starts_at_0_and_names_each_part),
        TEST(an_import_with_only_its_gcd_left_survives_a_kill),
        TEST(a_deleted_file_neither_keeps_one_out_nor_pushes_one_out),
        TEST(a_higher_b1_goes_on_from_the_kept_one),
        TEST(a_higher_b2_does_only_the_new_primes),
        TEST(a_higher_b1_does_all_of_stage_2_again),
        TEST(a_factor_in_the_kept_part_is_found_unless_the_line_lists_it),
        TEST(a_gap_in_stage_2_is_neither_kept_nor_claimed),
        TEST(a_stage_2_that_a_factor_ends_is_kept_as_far_as_it_came),
        TEST(a_lower_b1_gets_the_kept_one_and_a_mere_repeat_runs_afresh),
        TEST(a_test_leaves_its_ride_and_takes_what_is_kept),
        TEST(legs_of_any_length_lead_to_the_same_y),
        TEST(a_leg_runs_at_the_highest_b1),
        TEST(a_kill_or_a_stop_at_any_step_of_an_extension_changes_nothing),
        TEST(a_resumed_job_still_claims_its_kept_stage_2),
        TEST(an_error_anywhere_in_an_extension_is_caught),
        TEST(an_extension_that_finds_no_memory_fails_and_loses_nothing),
        TEST(a_damaged_or_renamed_file_leads_to_a_fresh_run),
        TEST(the_lowest_b1_gives_way_but_never_an_import),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
