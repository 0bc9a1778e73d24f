/* Whole P-1 jobs, alone and before a test, on GMP.
 *
 * Time is simulated: each look at the clock takes a fixed time, so a small job has many steps, with
 * checkpoints and GCDs between them, and they fall the same way on every machine. */
#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/field.h"
#include "base/memory.h"
#include "gpu/checked/checkpoint.h"
#include "gpu/number/gcd.h"
#include "gpu/pm1/bounds.h"
#include "protocol/divisor.h"
#include "tests/support/pm1.h"
#include "tests/support/primality.h"

/* k = 5 * 463, and k = 131 * 337 * 21163. M2029 has no factor within these bounds. */
#define STAGE1_LINE "1,2,2017,-1"
#define STAGE1_FACTOR "9338711"
#define STAGE2_LINE "1,2,2239,-1"
#define STAGE2_FACTOR "4183719099359"
#define BARREN_LINE "1,2,2029,-1"
#define BOUNDS "500,21163"
#define PREFIX "B1=500,B2=21163;"

static struct {
    _Atomic uint64_t microseconds, tick; /* tasks read the clock too */
    size_t registers, register_limit;
    bool has_sums;
    unsigned triple_in, multiply_in, square_in; /* calls until one goes wrong */
    unsigned triples;
    atomic_bool gcds_hang;
    atomic_int gcds, gcds_ended;
} world;

static int reset(void **state)
{
    world.tick = 50000;
    world.registers = 200;
    world.register_limit = 0;
    world.has_sums = false;
    world.triple_in = world.multiply_in = world.square_in = 0;
    world.triples = 0;
    world.gcds_hang = false;
    return 0;
}

double __wrap_clock_seconds(void)
{
    return 1e-6 * (double)atomic_fetch_add(&world.microseconds, world.tick);
}

int __wrap_costs_measure(struct costs *costs, struct guard *guard, const struct work_setup *setup,
                         struct error *err)
{
    *costs = test_costs(world.registers, world.has_sums);
    return 0;
}

void __real_gcd_run(void *gcd);
void __wrap_gcd_run(void *gcd)
{
    while (world.gcds_hang)
        clock_sleep(0.001);
    __real_gcd_run(gcd);
    world.gcds_ended++;
}

struct gcd *__real_gcd_new(const struct workline *line, uint64_t b1, uint64_t b2, const mpz_t y,
                           const mpz_t product);
struct gcd *__wrap_gcd_new(const struct workline *line, uint64_t b1, uint64_t b2, const mpz_t y,
                           const mpz_t product)
{
    world.gcds++;
    return __real_gcd_new(line, b1, b2, y, product);
}

static void strike(unsigned *countdown, struct residue *x)
{
    if (*countdown && --*countdown == 0)
        residue_square_minus_bit(x, x, 7);
}

void __real_residue_square_triple(struct residue *x, const struct residue *a);
void __wrap_residue_square_triple(struct residue *x, const struct residue *a)
{
    __real_residue_square_triple(x, a);
    world.triples++;
    strike(&world.triple_in, x);
}

void __real_residue_square(struct residue *x, const struct residue *a, uint64_t n);
void __wrap_residue_square(struct residue *x, const struct residue *a, uint64_t n)
{
    __real_residue_square(x, a, n);
    strike(&world.square_in, x);
}

void __real_residue_multiply(struct residue *x, const struct residue *a, const struct residue *b);
void __wrap_residue_multiply(struct residue *x, const struct residue *a, const struct residue *b)
{
    __real_residue_multiply(x, a, b);
    strike(&world.multiply_in, x);
}

/* Refuses the one that is so many calls away. */
struct residue *__real_residue_new(struct ring *ring, struct error *err);
struct residue *__wrap_residue_new(struct ring *ring, struct error *err)
{
    if (!world.register_limit || --world.register_limit)
        return __real_residue_new(ring, err);
    error_set(err, ERROR_MEMORY, "out of memory");
    return NULL;
}

struct outcome {
    struct result results[WORK_MAX_RESULTS];
    size_t count;
};

static bool step(struct rig *rig)
{
    enum work_state state = rig_step(rig);
    assert_ok(state != WORK_FAILED, &rig->err);

    /* In simulated time, a GCD ends with the step that began it. */
    while (world.gcds_ended < world.gcds && !world.gcds_hang)
        clock_sleep(0.0002);
    return state == WORK_DONE;
}

static struct outcome finish(struct rig *rig)
{
    while (!step(rig))
        continue;
    struct outcome outcome;
    struct work_finding findings[WORK_MAX_RESULTS];
    outcome.count = work_findings(rig->job, findings);
    for (size_t i = 0; i < outcome.count; i++)
        outcome.results[i] = findings[i].result;
    rig_free(rig);
    return outcome;
}

static struct outcome run(const char *line)
{
    struct rig rig = rig_new("%s", line);
    return finish(&rig);
}

static void assert_only_factors(struct outcome outcome, const char *factors)
{
    assert_int_equal(outcome.count, 1);
    assert_int_equal(outcome.results[0].type, WORK_PM1);
    assert_string_equal(outcome.results[0].factors, factors);
}

static void assert_lists(const char *list, const char *factor)
{
    char *all = memory_printf(",%s,", list), *one = memory_printf(",%s,", factor);
    if (!strstr(all, one))
        fail_msg("%s is not among \"%s\"", factor, list);
    free(all);
    free(one);
}

static void assert_finds(uint64_t p, uint64_t b1, uint64_t b2, char *factors)
{
    struct rig rigs[] = {
        rig_new("Pminus1=1,2,%" PRIu64 ",-1,%" PRIu64 ",%" PRIu64, p, b1, b2),
        rig_new("B1=%" PRIu64 ",B2=%" PRIu64 ";PRP=1,2,%" PRIu64 ",-1,0,1", b1, b2, p),
    };
    struct outcome outcomes[] = {finish(&rigs[0]), finish(&rigs[1])};
    assert_only_factors(outcomes[1], outcomes[0].results[0].factors);
    assert_int_equal(outcomes[0].results[0].b1, b1);
    assert_int_equal(outcomes[0].results[0].b2, b2 > b1 ? b2 : 0);
    for (char *factor; (factor = strsep(&factors, ","));)
        assert_lists(outcomes[0].results[0].factors, factor);
}

static void factors_from_trial_division_are_found_at_minimal_bounds(void **state)
{
    world.tick = 100;
    unsigned tried = 0;
    for (uint64_t p = 1009; p < 1200; p++) {
        for (uint64_t k = 1; k < 30000 && test_is_prime(p); k++) {
            char factor[32];
            snprintf(factor, sizeof factor, "%" PRIu64, 2 * k * p + 1);
            if (!factors_hold(factor, p) || !test_is_prime(2 * k * p + 1))
                continue;
            uint64_t b1 = 1, b2 = 1;
            for (uint64_t q = 2, rest = k; rest > 1; q++) {
                uint64_t power = 1;
                for (; rest % q == 0; rest /= q)
                    power *= q;
                b2 = power > b2 ? power : b2;
                b1 = power > b1 && (rest > 1 || power > q) ? power : b1;
            }
            assert_finds(p, b1, b2, factor);
            tried++;
        }
    }
    assert_true(tried > 15);
}

static void the_small_reference_vectors_are_found(void **state)
{
    world.tick = 100;
    FILE *file = test_shared_file("vectors/pm1.tsv");
    unsigned tried = 0;
    for (char text[512]; fgets(text, sizeof text, file);) {
        char *field[6], *rest = text;
        for (size_t i = 0; i < COUNT_OF(field); i++)
            field[i] = strsep(&rest, "\t");
        uint64_t p = strtoull(field[0], NULL, 10), b2 = strtoull(field[3], NULL, 10);
        if (p == 0 || p > 32000)
            continue;
        assert_finds(p, strtoull(field[2], NULL, 10), b2, field[*field[5] == '-' ? 1 : 5]);
        tried++;
    }
    fclose(file);
    assert_true(tried > 35);
}

static void a_run_without_a_factor_reports_its_bounds(void **state)
{
    struct outcome outcome = run("Pminus1=" BARREN_LINE "," BOUNDS);
    assert_only_factors(outcome, "");
    assert_int_equal(outcome.results[0].b1, 500);
    assert_int_equal(outcome.results[0].b2, 21163);
    assert_int_equal(result_error_total(&outcome.results[0].errors), 0);
    assert_only_factors(run("Pminus1=" STAGE1_LINE ",462,462"), "");
}

static void stage_2_can_start_higher_up(void **state)
{
    assert_only_factors(run("Pminus1=" STAGE2_LINE "," BOUNDS ",0,21162"), STAGE2_FACTOR);
    struct outcome outcome = run("Pminus1=" STAGE2_LINE ",500,30000,0,29000");
    assert_only_factors(outcome, "");
    assert_int_equal(outcome.results[0].b2_start, 29000);
    assert_int_equal(run("Pminus1=" BARREN_LINE "," BOUNDS ",0,400").results[0].b2_start, 0);
}

static void a_b2_of_1_is_stage_1_alone(void **state)
{
    struct outcome outcome = run("B2=1;Pfactor=" BARREN_LINE ",20,1");
    assert_true(outcome.results[0].b1 >= 100);
    assert_int_equal(outcome.results[0].b2, 0);
}

static void two_tests_saved_count_as_one_and_three_tenths(void **state)
{
    const struct costs costs = test_costs(200, true);
    struct workline line = {WORK_PM1, 140000041, .factored_bits = 77};
    double gains[3];
    for (size_t i = 0; i < COUNT_OF(gains); i++) {
        line.tests_saved = (double[]){1.3, 2, 1.9}[i];
        gains[i] = bounds_choose(&(struct bounds){0}, &line, &costs, false);
    }
    assert_true(gains[0] == gains[1] && gains[1] < gains[2]);
}

static void known_factors_are_left_out_and_new_ones_split(void **state)
{
    assert_only_factors(run("Pminus1=1,2,2699,-1,19,19"), "5399,307687,1187561");
    assert_only_factors(run("Pminus1=1,2,2699,-1,19,19,\"307687\""), "5399,1187561");
    assert_only_factors(run("Pminus1=1,2,2699,-1,19,19,\"1187561,5399,307687\""), "");
}

static void factors_that_composite_positions_bring_out_are_split(void **state)
{
    const struct workline line = {WORK_PM1, 3767};
    mpz_t y, product;
    mpz_init_set_ui(y, 2);
    mpz_init_set_ui(product, 124511027579064233);
    struct gcd *gcd = __real_gcd_new(&line, 10, 3000000, y, product);
    __real_gcd_run(gcd);
    assert_non_null(strchr(gcd->factors, ','));
    gcd_free(gcd);
    mpz_clears(y, product, NULL);
}

static void a_number_that_comes_out_whole_is_never_its_own_factor(void **state)
{
    assert_only_factors(run("Pminus1=1,2,11,-1,100,100"), "23,89");
    assert_only_factors(run("Pminus1=1,2,29,-1,9,100"), "233,1103,2089");
    assert_only_factors(run("Pminus1=1,2,67,-1,3000,10000"), "193707721,761838257287");
    assert_only_factors(run("Pminus1=1,2,31,-1,1000,1000"), "");
    assert_only_factors(run("Pminus1=1,2,31,-1,200,1000"), "");
    assert_only_factors(run("Pminus1=1,2,3,-1,10,100"), "");
}

static void lines_past_the_limits_are_declined(void **state)
{
    const char *lines[] = {
        "Pminus1=1,2,2,-1,10,100", "Pminus1=1,2,2029,-1,100000000001,100000000001",
        "Pminus1=1,2,2029,-1,10,10000000000000001", "B1=1e12;PRP=1,2,2029,-1,0,1"};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct workline line;
        struct error err;
        assert_ok(workline_parse(lines[i], &line, &err) == 1, &err);
        assert_null(work_kind_for(&line, &err));
        assert_int_equal(err.kind, ERROR_INPUT);
    }
}

static void stage_2_runs_at_the_highest_b2(void **state)
{
    struct outcome outcome = run("Pminus1=" STAGE1_LINE ",462,1e16,0,9.999999999999001e15");
    assert_only_factors(outcome, "");
    assert_int_equal(outcome.results[0].b2, PM1_MAX_B2);
    assert_int_equal(outcome.results[0].b2_start, PM1_MAX_B2 - 999);
}

static void the_highest_bounds_have_a_plan(void **state)
{
    const struct costs costs = test_costs(200, true);
    struct workline line = {WORK_PM1, 2029, .b1 = PM1_MAX_B1, .b2_start = PM1_MAX_B2 / 3};
    struct bounds bounds;
    bounds_choose(&bounds, &line, &costs, true);
    assert_false(bounds.rides);
    assert_int_equal(bounds.b2, PM1_MAX_B2);
    assert_in_range(bounds.stage1_work, 1.44 * PM1_MAX_B1, 2 * PM1_MAX_B1);
    assert_true(bounds_chance(&bounds, &line) > 0 && bounds_chance(&bounds, &line) < 1);
}

/* Ends the job after each number of steps in turn, so at every boundary too, and resumes it. */
static void interrupt_at_every_step(const char *line, const char *factor)
{
    for (unsigned steps = 0, done = false; !done; steps++) {
        world.registers = 200;
        struct rig rig = rig_new("%s", line);
        rig.setup.settings.checkpoint_seconds = 3;
        rig_open(&rig);
        for (unsigned i = 0; i < steps && !done; i++)
            done = step(&rig);
        const struct work_progress before = rig_progress(&rig);
        if (steps % 2)
            rig_kill(&rig);
        else
            rig_stop(&rig);

        world.registers = steps % 3 ? 200 : 40;
        if (steps % 2 == 0)
            assert_float_equal(rig_progress(&rig).fraction, work_fraction_saved(&before), 0.05);
        assert_only_factors(finish(&rig), factor);
    }
}

static void a_kill_or_a_stop_at_any_step_loses_no_factor(void **state)
{
    interrupt_at_every_step("Pminus1=" STAGE1_LINE ",500,500", STAGE1_FACTOR);
    interrupt_at_every_step("Pminus1=" STAGE2_LINE "," BOUNDS, STAGE2_FACTOR);
    interrupt_at_every_step(PREFIX "PRP=" STAGE2_LINE ",0,1", STAGE2_FACTOR);
    world.has_sums = true;
    interrupt_at_every_step("Pminus1=" STAGE2_LINE "," BOUNDS, STAGE2_FACTOR);
}

static struct snapshot *read_checkpoint(struct rig *rig)
{
    struct snapshot *snapshot = snapshot_read(rig->setup.dir, "pm1", &rig->err);
    assert_ok(snapshot, &rig->err);
    return snapshot;
}

static void stop_in_stage_2(struct rig *rig)
{
    while (strcmp(rig_progress(rig).stage, "S2") != 0 || rig_progress(rig).fraction < 0.5)
        step(rig);
    rig_stop(rig);
}

static void the_polynomial_is_named_in_the_result_and_resumes_in_its_own_order(void **state)
{
    world.has_sums = true;
    world.tick = 2000;
    for (size_t registers = 40; registers <= 400; registers *= 10) {
        world.registers = 200;
        struct rig rig = rig_new("Pminus1=" STAGE2_LINE ",500,240000");
        stop_in_stage_2(&rig);
        struct snapshot *snapshot = read_checkpoint(&rig);
        assert_int_equal(field_integer(snapshot->fields, "multiplier"), 11);
        snapshot_free(snapshot);

        world.registers = registers;
        assert_true(rig_progress(&rig).fraction >= 0.5);
        struct outcome outcome = finish(&rig);
        assert_lists(outcome.results[0].factors, STAGE2_FACTOR);
        const struct stage2_facts *facts = &outcome.results[0].stage2;
        assert_true(facts->stride % 6 == 0 && facts->stride % 11 != 0);
        assert_int_equal(facts->window > 2 * facts->half_degree, registers == 400);
    }
}

/* Version 0.1.0 knew only the multiplier 13, and did not store it. */
static void a_checkpoint_without_a_multiplier_resumes_by_the_polynomial(void **state)
{
    world.tick = 2000;
    struct rig rig = rig_new("Pminus1=" STAGE2_LINE ",500,280000");
    stop_in_stage_2(&rig);
    struct snapshot *snapshot = read_checkpoint(&rig);
    assert_int_equal(field_integer(snapshot->fields, "multiplier"), 13);
    json_object_del(snapshot->fields, "multiplier");
    assert_ok(snapshot_write(snapshot, rig.setup.dir, "pm1", "pm1.old", &rig.err) == 0, &rig.err);
    snapshot_free(snapshot);

    world.has_sums = true;
    world.registers = 2000;
    assert_true(rig_progress(&rig).fraction >= 0.5);
    struct outcome outcome = finish(&rig);
    assert_lists(outcome.results[0].factors, STAGE2_FACTOR);
    assert_true(outcome.results[0].stage2.window > 0);
}

static void a_kill_during_the_last_gcd_loses_no_factor_and_no_work(void **state)
{
    world.gcds_hang = true;
    struct rig rig = rig_new("Pminus1=" STAGE2_LINE "," BOUNDS);
    while (rig_step(&rig) == WORK_RUNNING)
        continue;
    assert_int_equal(rig_step(&rig), WORK_WAITING);
    rig_kill(&rig);
    assert_int_equal(rig_step(&rig), WORK_WAITING);
    world.gcds_hang = false;
    assert_only_factors(finish(&rig), STAGE2_FACTOR);
}

static void a_gcd_on_the_way_ends_stage_2_and_reports_what_it_covered(void **state)
{
    struct outcome outcome = run("Pminus1=" STAGE1_LINE ",500,5000000000");
    assert_only_factors(outcome, STAGE1_FACTOR);
    assert_int_equal(outcome.results[0].b2, 0);

    outcome = run("Pminus1=" STAGE2_LINE ",500,250000,0,21000");
    assert_lists(outcome.results[0].factors, STAGE2_FACTOR);
    assert_in_range(outcome.results[0].b2, 21000, 240000);
}

static void an_error_anywhere_in_stage_1_is_caught(void **state)
{
    assert_only_factors(run("Pminus1=" STAGE1_LINE ",500,500"), STAGE1_FACTOR);
    for (unsigned calls = world.triples, call = 1; call <= calls;
         call += call + 40 < calls ? 9 : 1) {
        world.triple_in = call;
        struct outcome outcome = run("Pminus1=" STAGE1_LINE ",500,500");
        assert_only_factors(outcome, STAGE1_FACTOR);
        /* Blocks follow the clock, so a run may make fewer calls than the first. */
        assert_int_equal(outcome.results[0].errors.gerbicz, world.triple_in == 0);
    }
}

static void a_ride_needs_no_squarings_of_its_own(void **state)
{
    struct rig rig = rig_new("B1=1400,B2=1400;PRP=" STAGE1_LINE ",0,1");
    assert_only_factors(finish(&rig), STAGE1_FACTOR);
    assert_true(world.triples > 0); /* the exponent is longer than the test */

    world.triples = 0;
    rig = rig_new("B1=1200,B2=1200;PRP=" STAGE1_LINE ",0,1");
    assert_non_null(strstr(rig_progress(&rig).detail, "with P-1 stage 1, B1=1200"));
    assert_only_factors(finish(&rig), STAGE1_FACTOR);
    assert_int_equal(world.triples, 0);
}

/* The multiplications are those of the buckets, their folding, and the test's own check. */
static void an_error_in_a_bucket_or_the_test_rolls_both_back(void **state)
{
    const char *line = "B1=500,B2=500;PRP=" STAGE1_LINE ",0,1";
    for (unsigned call = 1; call < 330; call += 2) {
        world.multiply_in = call;
        assert_only_factors(run(line), STAGE1_FACTOR);
    }
    world.multiply_in = 0;
    for (unsigned call = 2; call < 200; call += 7) {
        world.square_in = call;
        assert_only_factors(run(line), STAGE1_FACTOR);
    }
}

static void a_ride_makes_do_with_the_memory_there_is(void **state)
{
    for (size_t limit = 6; limit < 26; limit++) {
        world.register_limit = limit;
        assert_only_factors(run("B1=1000,B2=1000;PRP=" STAGE1_LINE ",0,1"), STAGE1_FACTOR);
    }
}

static void assert_same_test(const struct result *result, const char *plain_line)
{
    struct result plain = run(plain_line).results[0];
    assert_int_equal(result->type, plain.type);
    assert_int_equal(result->res64, plain.res64);
    assert_int_equal(result_error_total(&result->errors), 0);
}

static void without_a_factor_the_test_follows(void **state)
{
    const char *lines[][2] = {{PREFIX "PRP=" BARREN_LINE ",0,1", "PRP=2029"},
                              {PREFIX "Test=2029,0,0", "Test=2029"}};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct rig rig = rig_new("%s", lines[i][0]);
        while (strcmp(rig_progress(&rig).stage, "S2") != 0)
            step(&rig);
        while (rig_progress(&rig).fraction < 0.95)
            step(&rig);
        rig_stop(&rig);
        struct outcome outcome = finish(&rig);
        assert_int_equal(outcome.count, 2);
        assert_int_equal(outcome.results[0].b2, 21163);
        assert_string_equal(outcome.results[0].factors, "");
        assert_same_test(&outcome.results[1], lines[i][1]);
    }
    assert_only_factors(run(PREFIX "Test=2239,0,0"), STAGE2_FACTOR);
}

static void named_bounds_run_p_minus_1_though_the_line_says_it_is_done(void **state)
{
    assert_only_factors(run(PREFIX "PRP=" STAGE2_LINE), STAGE2_FACTOR);
    assert_only_factors(run(PREFIX "Test=2239"), STAGE2_FACTOR);
}

static void a_fruitless_p_minus_1_is_a_final_finding_before_its_test_ends(void **state)
{
    struct rig rig = rig_new(PREFIX "PRP=" BARREN_LINE);
    rig.setup.settings.proof_power = 4; /* whose points keep the test's steps short */
    struct work_finding findings[WORK_MAX_RESULTS];
    for (rig_open(&rig); work_findings(rig.job, findings) == 0;)
        step(&rig);
    for (int reopened = 0; reopened < 2; reopened++) {
        assert_true(rig_progress(&rig).iteration < 2029);
        assert_int_equal(work_findings(rig.job, findings), 1);
        assert_true(findings[0].is_final);
        assert_int_equal(findings[0].result.b2, 21163);
        rig_kill(&rig);
    }
    rig_free(&rig);
}

static void a_factor_that_comes_after_the_test_still_ends_it(void **state)
{
    world.gcds_hang = true;
    struct rig rig = rig_new(PREFIX "PRP=" STAGE2_LINE ",0,1");
    rig.setup.settings.proof_power = 2;
    while (rig_step(&rig) == WORK_RUNNING)
        continue;
    assert_true(rig_has_file(&rig, WORK_PROOF_FILE));
    world.gcds_hang = false;
    while (!step(&rig))
        continue;
    assert_false(rig_has_file(&rig, WORK_PROOF_FILE));
    assert_only_factors(finish(&rig), STAGE2_FACTOR);
}

static void a_finished_test_that_has_lost_its_p_minus_1_does_that_again(void **state)
{
    world.gcds_hang = true;
    struct rig rig = rig_new(PREFIX "PRP=" STAGE2_LINE ",0,1");
    while (rig_step(&rig) == WORK_RUNNING)
        continue;
    rig_stop(&rig);
    assert_int_equal(unlinkat(rig.setup.dir, "pm1", 0), 0);
    assert_int_equal(unlinkat(rig.setup.dir, "pm1.old", 0), 0);
    world.gcds_hang = false;
    assert_int_equal(rig_step(&rig), WORK_RUNNING);
    assert_only_factors(finish(&rig), STAGE2_FACTOR);
}

static void a_test_that_began_alone_gets_stage_1_on_its_own(void **state)
{
    struct rig alone = rig_new("PRP=2239"), rig = rig_new(PREFIX "PRP=" STAGE2_LINE ",0,1");
    rig_run_to(&alone, 50);
    rig_stop(&alone);
    alone.setup.line = rig.setup.line;
    rig_free(&rig);
    assert_only_factors(finish(&alone), STAGE2_FACTOR);
}

static void p_minus_1_is_skipped_where_it_saves_nothing(void **state)
{
    struct outcome outcome = run("PRP=" BARREN_LINE ",99,1");
    assert_int_equal(outcome.count, 1);
    assert_same_test(&outcome.results[0], "PRP=2029");
    assert_true(run("Pfactor=" BARREN_LINE ",99,1").results[0].b1 >= 100);
}

static void a_damaged_checkpoint_falls_back(void **state)
{
    struct rig rig = rig_new("Pminus1=" STAGE2_LINE "," BOUNDS);
    while (rig_progress(&rig).fraction < 0.8)
        step(&rig);
    rig_stop(&rig);
    rig_damage(&rig, "pm1");
    assert_string_equal(rig_progress(&rig).stage, "S2");
    struct outcome outcome = finish(&rig);
    assert_only_factors(outcome, STAGE2_FACTOR);
    assert_int_equal(result_error_code(&outcome.results[0].errors), 0);
}

static void a_benchmark_projects_both_stages_from_samples(void **state)
{
    struct rig rig = rig_new("Pminus1=" BARREN_LINE ",1000000,3000000000");
    rig.is_benchmark = true;
    rig.sample.seconds = 4;
    int gcds = world.gcds;
    for (int steps = 0; !step(&rig); steps++)
        assert_true(steps < 1000);
    struct work_progress progress = rig_progress(&rig);
    assert_true(progress.stage1_seconds > 4 && progress.stage2_us_per_prime > 0);
    assert_int_equal(world.gcds, gcds);
    rig_free(&rig);
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_benchmark_projects_both_stages_from_samples),
        TEST(factors_from_trial_division_are_found_at_minimal_bounds),
        TEST(the_small_reference_vectors_are_found),
        TEST(a_run_without_a_factor_reports_its_bounds),
        TEST(stage_2_can_start_higher_up),
        TEST(a_b2_of_1_is_stage_1_alone),
        TEST(two_tests_saved_count_as_one_and_three_tenths),
        TEST(known_factors_are_left_out_and_new_ones_split),
        TEST(factors_that_composite_positions_bring_out_are_split),
        TEST(a_number_that_comes_out_whole_is_never_its_own_factor),
        TEST(lines_past_the_limits_are_declined),
        TEST(stage_2_runs_at_the_highest_b2),
        TEST(the_highest_bounds_have_a_plan),
        TEST(a_kill_or_a_stop_at_any_step_loses_no_factor),
        TEST(the_polynomial_is_named_in_the_result_and_resumes_in_its_own_order),
        TEST(a_checkpoint_without_a_multiplier_resumes_by_the_polynomial),
        TEST(a_kill_during_the_last_gcd_loses_no_factor_and_no_work),
        TEST(a_gcd_on_the_way_ends_stage_2_and_reports_what_it_covered),
        TEST(an_error_anywhere_in_stage_1_is_caught),
        TEST(a_ride_needs_no_squarings_of_its_own),
        TEST(an_error_in_a_bucket_or_the_test_rolls_both_back),
        TEST(a_ride_makes_do_with_the_memory_there_is),
        TEST(without_a_factor_the_test_follows),
        TEST(named_bounds_run_p_minus_1_though_the_line_says_it_is_done),
        TEST(a_fruitless_p_minus_1_is_a_final_finding_before_its_test_ends),
        TEST(a_factor_that_comes_after_the_test_still_ends_it),
        TEST(a_finished_test_that_has_lost_its_p_minus_1_does_that_again),
        TEST(a_test_that_began_alone_gets_stage_1_on_its_own),
        TEST(p_minus_1_is_skipped_where_it_saves_nothing),
        TEST(a_damaged_checkpoint_falls_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
