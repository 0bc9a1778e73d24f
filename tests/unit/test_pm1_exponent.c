/* Jobs whose first leg is long, so that a task makes its exponent. Time is simulated. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "gpu/number/smooth.h"
#include "gpu/pm1/exponent.h"
#include "tests/support/pm1.h"
#include "tests/support/primality.h"
#include "tests/support/shelved.h"

enum { AMPLE = 1 << 20 };

static struct {
    _Atomic uint64_t microseconds;
    int dir;
    struct shelf *shelf;
    uint64_t exponent_microseconds;
    atomic_bool holds_exponents;
    atomic_uint exponents_made;
    mpz_ptr last_made;
    unsigned triples;
} world;

static int set_up(void **state)
{
    world.dir = test_directory(NULL);
    world.shelf = shelf_new(world.dir);
    world.exponent_microseconds = 0;
    return 0;
}

static int tear_down(void **state)
{
    shelf_free(world.shelf);
    return close(world.dir);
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

bool __wrap_stage1_leg_is_long(uint64_t from, uint64_t to)
{
    return from == 0;
}

__typeof__(smooth_multiplier) __real_smooth_multiplier;
void __wrap_smooth_multiplier(mpz_t e, uint64_t first, uint64_t from, uint64_t to)
{
    for (int waits = 0; world.holds_exponents; waits++) {
        if (waits == 6000) /* the test's own thread is the one that is held */
            abort();
        clock_sleep(0.01);
    }
    __real_smooth_multiplier(e, first, from, to);
    world.microseconds += world.exponent_microseconds;
    world.last_made = e;
    world.exponents_made++;
}

__typeof__(residue_square_triple) __real_residue_square_triple;
void __wrap_residue_square_triple(struct residue *x, const struct residue *a)
{
    __real_residue_square_triple(x, a);
    world.triples++;
}

static struct rig begin(const char *line)
{
    struct rig rig = rig_new("%s", line);
    rig.setup.shelf = world.shelf;
    rig.setup.settings.shelf_budget = AMPLE;
    rig.setup.settings.checkpoint_seconds = 1;
    world.triples = 0;
    return rig;
}

static struct result run(const char *line)
{
    struct rig rig = begin(line);
    return rig_result(&rig);
}

/* So that the next has to be made anew. */
static void displace_long_exponent(void)
{
    mpz_t e;
    mpz_init(e);
    stage1_exponent_join(e, stage1_exponent_start(2029, 1));
    mpz_clear(e);
}

/* Stops the job in stage 1, and again while it waits for its exponent, and then finishes it. */
static void stop_while_exponent_is_held(struct rig *rig, bool wants_card_alone)
{
    rig_run_to(rig, 100);
    const struct work_progress before = rig_progress(rig);
    rig_stop(rig);

    displace_long_exponent();
    world.holds_exponents = true;
    assert_int_equal(rig_step(rig), WORK_RUNNING);
    assert_int_equal(work_wants_card_alone(rig->job), wants_card_alone);
    rig_stop(rig);
    assert_int_equal(rig_progress(rig).iteration, before.iteration);
    assert_float_equal(rig_progress(rig).fraction, before.fraction, 0.01);

    world.holds_exponents = false;
    assert_pm1_result(rig_result(rig), 1000, 0, STAGE1_FACTOR);
    assert_stage1_is_kept(world.shelf, 2017, 1000);
}

static void a_stop_does_not_wait_for_a_long_exponent_and_loses_nothing(void **state)
{
    struct rig rig = begin(STAGE1_LINE "1000,1");
    stop_while_exponent_is_held(&rig, false);
}

static void a_stop_does_not_wait_for_a_long_ride_and_loses_nothing(void **state)
{
    struct rig rig = begin("B1=1000,B2=1000;PRP=1,2,2017,-1,0,1");
    stop_while_exponent_is_held(&rig, true);
    assert_int_equal(world.triples, 0);
}

static void a_long_ride_that_comes_too_late_goes_alone(void **state)
{
    struct rig rig = begin("B1=900,B2=900;PRP=1,2,2017,-1,0,1");
    rig_run_to(&rig, 100);
    rig_stop(&rig);

    /* The test's checkpoint now holds the state of another ride. */
    assert_int_equal(unlinkat(rig.setup.dir, "pm1", 0), 0);
    assert_int_equal(unlinkat(rig.setup.dir, "pm1.old", 0), 0);
    rig.setup.line.b1 = rig.setup.line.b2 = 1000;
    assert_pm1_result(rig_result(&rig), 1000, 0, STAGE1_FACTOR);
    assert_true(world.triples > 0);
    assert_stage1_is_kept(world.shelf, 2017, 1000);
}

static void jobs_with_one_b1_share_a_long_exponent_unless_it_has_changed(void **state)
{
    displace_long_exponent();
    world.exponents_made = 0;
    run(BARREN_LINE "700,1");
    run(STAGE1_LINE "700,1");
    assert_int_equal(world.exponents_made, 1);
    assert_stage1_is_kept(world.shelf, 2017, 700);

    mpz_combit(world.last_made, 99);
    run(STAGE2_LINE "700,1");
    assert_int_equal(world.exponents_made, 2);
    assert_stage1_is_kept(world.shelf, 2239, 700);
}

static uint64_t squarings_in_benchmark(void)
{
    struct rig rig = rig_new_benchmark("PRP", 2029, 0);
    assert_int_equal(workline_parse(BARREN_LINE "100000,200000", &rig.setup.line, &rig.err), 1);
    rig.sample.seconds = 4;
    world.triples = 0;
    while (strcmp(rig_progress(&rig).stage, "S1") == 0)
        assert_ok(rig_step(&rig) != WORK_FAILED, &rig.err);
    rig_kill(&rig);
    return world.triples;
}

static void a_long_exponent_takes_none_of_a_benchmarks_time(void **state)
{
    const uint64_t usual = squarings_in_benchmark();
    world.exponent_microseconds = 7500000;
    assert_in_range(squarings_in_benchmark(), usual / 2, 2 * usual);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_stop_does_not_wait_for_a_long_exponent_and_loses_nothing),
        TEST(a_stop_does_not_wait_for_a_long_ride_and_loses_nothing),
        TEST(a_long_ride_that_comes_too_late_goes_alone),
        TEST(jobs_with_one_b1_share_a_long_exponent_unless_it_has_changed),
        TEST(a_long_exponent_takes_none_of_a_benchmarks_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
