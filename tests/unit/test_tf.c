/* Whole trial factoring jobs: what they report, how they resume, and what a sick card does. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/store.h"
#include "gpu/device/launcher.h"
#include "gpu/tf/audit.h"
#include "gpu/tf/choose.h"
#include "gpu/tf/state.h"
#include "gpu/tf/tf.h"
#include "tests/support/primality.h"

/* The factors are in classes 1716 and 1984. */
#define TWO_FACTOR_LINE "Factor=4211,26,27"
#define TWO_FACTORS "92271433,94528529"
#define M397_FACTORS "2383,6353,50023,53993,202471,5877983"

typedef void fault(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned tile_count);

static struct {
    bool one_class_a_launch, long_launches;
    fault *fault;
    unsigned faulty_launches;
    size_t largest_buffer;             /* that the device will give; 0 for any */
    const struct tf_tester *tester;    /* of the last launch */
    const struct tf_tester *broken[2]; /* their every residue is wrong */
} world;

static int reset(void **state)
{
    memset(&world, 0, sizeof world);
    return 0;
}

struct tf_plan __real_tf_plan_for(const struct device_info *, const struct tf_range *,
                                  const struct tf_method *);
struct tf_plan __wrap_tf_plan_for(const struct device_info *device, const struct tf_range *range,
                                  const struct tf_method *method)
{
    struct tf_plan plan = __real_tf_plan_for(device, range, method);
    if (world.one_class_a_launch)
        plan.lot_runs = 1;
    return plan;
}

int __real_tf_search_begin(struct tf_search *, const struct tf_range *, struct tf_cursor,
                           const struct tf_method *, struct error *);
int __wrap_tf_search_begin(struct tf_search *search, const struct tf_range *range,
                           struct tf_cursor from, const struct tf_method *method, struct error *err)
{
    struct tf_method changed = *method;
    if (world.long_launches)
        changed.lot_tiles = 1000;
    return __real_tf_search_begin(search, range, from, &changed, err);
}

static fault flip_residues;

__typeof__(tf_audit) __real_tf_audit;
int __wrap_tf_audit(const struct tf_plan *plan, struct tf_table_totals totals, struct tf_lot lot,
                    struct tf_sheet *sheet, struct error *err)
{
    world.tester = plan->tester;
    const unsigned tiles = lot.run_count * plan->constants.run_tiles;
    if (world.faulty_launches) {
        world.faulty_launches--;
        world.fault(sheet, tf_tile_reports(sheet), tiles);
    }
    if (plan->tester == world.broken[0] || plan->tester == world.broken[1])
        flip_residues(sheet, tf_tile_reports(sheet), tiles);
    return __real_tf_audit(plan, totals, lot, sheet, err);
}

static __typeof__(((struct launcher *)NULL)->allocate) real_allocate;

static struct buffer *allocate_if_small(struct launcher *launcher, size_t size, const void *data,
                                        struct error *err)
{
    if (!world.largest_buffer || size <= world.largest_buffer)
        return real_allocate(launcher, size, data, err);
    error_set(err, ERROR_MEMORY, "the device is out of memory");
    return NULL;
}

static struct rig tf_rig(const char *line)
{
    struct rig rig = rig_new("%s", line);
    rig.setup.device = test_device();
    return rig;
}

static void assert_result(struct rig *rig, const char *factors, unsigned bit_hi)
{
    struct result result = rig_result(rig);
    assert_string_equal(result.factors, factors);
    assert_int_equal(result.bit_lo, rig->setup.line.bit_lo);
    assert_int_equal(result.bit_hi, bit_hi);
    assert_true(result.type == WORK_TF && result.range_complete);
}

static enum work_state run_to_end(struct rig *rig)
{
    enum work_state state = WORK_RUNNING;
    while (state == WORK_RUNNING)
        state = rig_step(rig);
    return state;
}

static void assert_all_factors(const char *line, const char *factors)
{
    struct rig rig = tf_rig(line);
    rig.setup.settings.tf_continue = true;
    assert_result(&rig, factors, rig.setup.line.bit_hi);
}

static void a_factor_ends_the_job_with_its_level(void **state)
{
    struct rig rig = tf_rig("Factor=397,13,95");
    assert_result(&rig, "50023,53993", 16);
    assert_all_factors("Factor=397,1,36", M397_FACTORS);
}

static void only_new_primes_inside_the_range_are_reported(void **state)
{
    assert_all_factors("Factor=397,1,36,\"15139199,202471\"", "50023,53993,5877983");
    assert_all_factors("Factor=397,24,36", "");
    struct rig rig = tf_rig("Factor=397,1,36,\"2383\"");
    assert_result(&rig, "6353", 13);
}

static void the_smallest_and_largest_exponents_work(void **state)
{
    assert_all_factors("Factor=2,1,95", "");
    assert_all_factors("Factor=3,1,95", "");
    assert_all_factors("Factor=11,0,95", "23,89");
    assert_all_factors("Factor=13,1,95", "");
    assert_all_factors("Factor=6682032281,41,42", "2338711298351,2458987879409");
    assert_all_factors("Factor=9999999967,1,35", "");

    const char *beyond[] = {"Factor=10000000019,70,71", "Factor=136279841,90,96"};
    for (size_t i = 0; i < COUNT_OF(beyond); i++) {
        struct workline line;
        struct error err;
        assert_false(workline_parse(beyond[i], &line, &err) == 1 && work_kind_for(&line, &err));
    }
}

static void factors_of_one_class_all_come_out(void **state)
{
    assert_all_factors("Factor=676611721,43,44", "10488834898943,16740727200983");
}

static void a_composite_is_split(void **state)
{
    const struct workline line = {.exponent = 397, .bit_lo = 12, .bit_hi = 95};
    struct tf_factors factors = {0};
    struct error err;
    const uint128_t composite = (uint128_t)2383 * 50023 * 53993 * 202471 * 5877983;
    assert_ok(tf_factors_add(&factors, &line, composite, &err) == 0, &err);
    assert_ok(tf_factors_add_list(&factors, &line, "317796119", &err) == 0, &err);
    char list[RESULT_FACTORS_MAX];
    tf_factors_format(&factors, list);
    assert_string_equal(list, "6353,50023,53993,202471,5877983");
}

static void complete_ranges_give_exactly_their_primes(void **state)
{
    const double most_k = test_device()->info.is_gpu ? INFINITY : 4e7;
    FILE *file = test_shared_file("vectors/tf-complete.tsv");
    unsigned tried = 0;
    char row[1024], p[16], lo[8], hi[8], primes[256], line[64], mersenne[32];
    while (fgets(row, sizeof row, file)) {
        assert_int_equal(sscanf(row, "%15s %7s %7s %*s %255s", p, lo, hi, primes), 4);
        double exponent = strtod(p, NULL);
        if (exponent == 0 || exp2(strtod(hi, NULL) - 1) / exponent > most_k)
            continue;
        snprintf(mersenne, sizeof mersenne, "%.0f", exp2(fmin(exponent, 53)) - 1);
        snprintf(line, sizeof line, "Factor=%s,%s,%s", p, lo, hi);
        for (enum transform_choice choice = TRANSFORM_FP64; choice <= TRANSFORM_INTEGER; choice++) {
            struct rig rig = tf_rig(line);
            rig.setup.settings.tf_continue = true;
            rig.setup.settings.transform = choice;
            bool none = strcmp(primes, "-") == 0 || strcmp(primes, mersenne) == 0;
            assert_result(&rig, none ? "" : primes, rig.setup.line.bit_hi);
        }
        tried++;
    }
    fclose(file);
    print_message("%u rows\n", tried);
    assert_true(tried >= 25);
}

static void a_kill_after_every_class_changes_nothing(void **state)
{
    world.one_class_a_launch = true;
    struct rig rig = tf_rig("Factor=4211,26,28");
    rig.setup.settings.checkpoint_seconds = 0;
    unsigned kills = 0;
    double fraction = 0;
    for (; rig_step(&rig) != WORK_DONE && rig_step(&rig) != WORK_DONE; kills++) {
        rig_kill(&rig);
        assert_true(rig_progress(&rig).fraction > fraction);
        fraction = rig_progress(&rig).fraction;
    }
    assert_int_equal(kills, 959);
    assert_result(&rig, TWO_FACTORS, 27);
}

static void a_long_class_resumes_in_its_middle(void **state)
{
    struct rig rig = tf_rig("Factor=109228331,94,95");
    struct tf_state saved = tf_state_fresh(&rig.setup.line);
    const struct tf_range range = tf_state_range(&saved, &rig.setup.line);
    const uint128_t k = wide_from_text("20576383782390150543028926977") / 2 / range.exponent;
    saved.cursor = (struct tf_cursor){k % TF_CLASSES, (k - range.first_k) / TF_CLASSES};
    struct checkpoint checkpoint = {rig.setup.dir, TF_CHECKPOINT};
    assert_ok(tf_state_save(&saved, &rig.setup.line, &checkpoint, &rig.err) == 0 &&
                  checkpoint_flush(&checkpoint, &rig.err) == 0,
              &rig.err);

    rig.setup.settings.checkpoint_seconds = 0;
    for (int i = 0; i < 2; i++)
        assert_int_equal(rig_step(&rig), WORK_RUNNING);
    rig_stop(&rig);
    struct tf_state now;
    assert_ok(tf_state_load(&now, &rig.setup.line, &checkpoint, &rig.err) == 0, &rig.err);
    assert_true(now.cursor.class == saved.cursor.class && now.cursor.index > saved.cursor.index);
    assert_true(now.factors.count == 1 && now.factors.primes[0] / 2 / range.exponent == k);
    rig_free(&rig);
}

/* These are the bytes that owld 0.1.0 wrote just before a factor in class 808. */
static void a_checkpoint_of_version_1_resumes(void **state)
{
    static const char bytes[] =
        "owld checkpoint 1\n"
        "{\"state\":{\"exponent\":109228331,\"bit_lo\":94,\"bits\":95,\"class\":808,"
        "\"factors\":\"\",\"faults\":0,\"adopted\":[0,0,0,0]},\"sizes\":[8,0,0,0,0,0,0,0]}\n"
        "\x0d\xd4\xaf\x72\x49\xb5\x02\x00"
        "02961c49\n";
    struct rig rig = tf_rig("Factor=109228331,94,95");
    const struct iovec file = {(void *)bytes, sizeof bytes - 1};
    assert_ok(store_create(rig.setup.dir, TF_CHECKPOINT, &file, 1, &rig.err) == 0, &rig.err);
    rig.setup.settings.checkpoint_seconds = 0;
    for (int i = 0; i < 2; i++)
        assert_int_equal(rig_step(&rig), WORK_RUNNING);

    struct work_finding findings[WORK_MAX_RESULTS];
    assert_int_equal(work_findings(rig.job, findings), 1);
    assert_string_equal(findings[0].result.factors, "20576383782390150543028926977");
    rig_free(&rig);
}

static void a_damaged_or_foreign_checkpoint_is_passed_over(void **state)
{
    struct rig rig = tf_rig(TWO_FACTOR_LINE);
    const struct tf_foreign_state past_both = {26, 27, 4620, 3000, ""};
    assert_ok(tf_adopt(rig.setup.dir, &rig.setup.line, &past_both, &rig.err) == 0, &rig.err);
    rig_damage(&rig, TF_CHECKPOINT);
    assert_string_equal(rig_finish(&rig).factors, TWO_FACTORS);

    struct workline other = rig.setup.line;
    other.exponent = 4217;
    assert_ok(tf_adopt(rig.setup.dir, &other, &past_both, &rig.err) == 0, &rig.err);
    assert_result(&rig, TWO_FACTORS, 27);
}

/* A factor that the other program should have listed, and did not, shows which classes we skip. */
static void an_adopted_job_goes_on_after_the_last_class(void **state)
{
    static const struct {
        const char *line;
        struct tf_foreign_state state;
        const char *factors;
        unsigned bit_hi;
    } cases[] = {
        {TWO_FACTOR_LINE, {26, 27, 4620, 1715, ""}, TWO_FACTORS, 27},
        {TWO_FACTOR_LINE, {26, 27, 4620, 1716, ""}, "94528529", 27},
        {TWO_FACTOR_LINE, {26, 27, 4620, 1716, "92271433", 1}, TWO_FACTORS, 27},
        {TWO_FACTOR_LINE, {26, 27, 420, 303, ""}, "94528529", 27},
        {TWO_FACTOR_LINE, {26, 27, 420, 304, ""}, "", 27},
        {"Factor=4211,26,28", {27, 28, 4620, 4619, ""}, TWO_FACTORS, 27},
        {"Factor=397,15,30", {15, 30, 420, 0, "5877983", 1}, "50023,53993,202471,5877983", 23},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = tf_rig(cases[i].line);
        assert_ok(tf_adopt(rig.setup.dir, &rig.setup.line, &cases[i].state, &rig.err) == 0,
                  &rig.err);
        assert_result(&rig, cases[i].factors, cases[i].bit_hi);
    }
}

static void a_state_that_does_not_fit_is_not_adopted(void **state)
{
    static const struct tf_foreign_state unfit[] = {
        {27, 28, 4620, 9, ""},    {26, 27, 4620, 4620, ""},         {26, 27, 1000, 9, ""},
        {26, 27, 4620, 9, "", 1}, {26, 27, 4620, 9, "92271435", 1}, {26, 27, 4620, 9, "x", 1},
    };
    struct rig rig = tf_rig(TWO_FACTOR_LINE);
    for (size_t i = 0; i < COUNT_OF(unfit); i++) {
        assert_int_equal(tf_adopt(rig.setup.dir, &rig.setup.line, &unfit[i], &rig.err), -1);
        assert_int_equal(rig.err.kind, ERROR_INPUT);
    }
    assert_false(rig_has_file(&rig, TF_CHECKPOINT));
    rig_free(&rig);
}

static void skip_a_tile(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    tiles[count / 2].test.run_sum -= 4;
}

static void empty_a_tile(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    tiles[count - 1].test.survivors = 0;
}

static void strike_a_little_too_much(struct tf_sheet *sheet, struct tf_tile_report *tiles,
                                     unsigned count)
{
    for (unsigned i = 0; i < count; i++)
        tiles[i].test.survivors -= tiles[i].test.survivors / 20;
}

static void strike_everything(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    for (unsigned i = 0; i < TF_SPOT_CHECKS; i++)
        sheet->spot_checks[i].struck = ~0u;
}

static void flip_residues(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    for (unsigned i = 0; i < TF_SPOT_CHECKS; i++)
        sheet->spot_checks[i].residue[0] ^= 1 << 20;
}

static void invent_a_factor(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    sheet->hits[sheet->hit_count++] = (struct tf_hit){0, 1};
}

static void overflow_the_hits(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    sheet->hit_count = TF_MAX_HITS + 1;
}

static void change_a_prime(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    tiles[0].sieve.table_sum += 2;
}

static void lose_a_hit(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    sheet->hit_sum += TF_HIT_SUM((struct tf_hit){0});
}

static void fail_at_last(struct tf_sheet *sheet, struct tf_tile_report *tiles, unsigned count)
{
    if (world.faulty_launches == 0)
        skip_a_tile(sheet, tiles, count);
}

static void lose_hits_and_then_fail(struct tf_sheet *sheet, struct tf_tile_report *tiles,
                                    unsigned count)
{
    sheet->hit_count = 0;
    sheet->hit_sum = 0;
    fail_at_last(sheet, tiles, count);
}

static void a_sick_card_fails_loudly(void **state)
{
    static const struct {
        fault *fault;
        const char *message;
    } cases[] = {
        {skip_a_tile, "was not run"},
        {empty_a_tile, "the sieve left 0 of"},
        {strike_a_little_too_much, "the sieve left"},
        {strike_everything, "struck out a prime"},
        {flip_residues, "wrong residue"},
        {invent_a_factor, "false factor"},
        {overflow_the_hits, "has room for"},
        {change_a_prime, "tables changed"},
        {lose_a_hit, "list of factors changed"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        world.fault = cases[i].fault;
        world.faulty_launches = 1000;
        struct rig rig = tf_rig("Factor=136279841,51,52");
        assert_true(run_to_end(&rig) == WORK_FAILED && rig.err.kind == ERROR_DEVICE);
        assert_non_null(strstr(rig.err.text, cases[i].message));
        rig_free(&rig);
    }
}

static void a_fault_casts_doubt_on_the_launches_before_it(void **state)
{
    world.one_class_a_launch = true;
    world.fault = lose_hits_and_then_fail;
    world.faulty_launches = 900;
    struct rig rig = tf_rig(TWO_FACTOR_LINE);
    while (world.faulty_launches)
        assert_ok(rig_step(&rig) != WORK_FAILED, &rig.err);
    assert_int_equal(rig_progress(&rig).errors.corrupt_state, 1);
    assert_result(&rig, TWO_FACTORS, 27);
}

static void launches_shrink_to_the_memory_that_is_free(void **state)
{
    world.long_launches = true;
    world.largest_buffer = 1 << 20;
    assert_all_factors("Factor=397,1,36", M397_FACTORS);

    world.largest_buffer = 1;
    struct rig rig = tf_rig(TWO_FACTOR_LINE);
    assert_int_equal(run_to_end(&rig), WORK_FAILED);
    assert_int_equal(rig.err.kind, ERROR_MEMORY);
    rig_free(&rig);
}

static void the_arithmetic_can_be_forced(void **state)
{
    static const struct {
        const char *line;
        enum transform_choice choice;
        const char *tester;
    } cases[] = {
        {"Factor=5056202117,53,54", TRANSFORM_INTEGER, "integer"},
        {"Factor=5056202117,53,54", TRANSFORM_FP64, "mixed FP64"},
        {"Factor=5056202117,46,47", TRANSFORM_FP64, "integer"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = tf_rig(cases[i].line);
        rig.setup.settings.transform = cases[i].choice;
        rig_result(&rig);
        assert_string_equal(world.tester->name, cases[i].tester);
    }
}

static const struct tf_tester *choose(enum transform_choice arithmetic)
{
    struct tf_search *search = tf_search_new(test_device(), UINT64_MAX);
    const struct tf_request request = {tf_level(136279841, 77), .arithmetic = arithmetic};
    struct tf_method method = {0};
    struct error err;
    world.tester = NULL;
    if (tf_choose(test_device(), search, &request, &method, &err) < 0)
        assert_int_equal(err.kind, ERROR_DEVICE);
    tf_search_free(search);
    return method.tester;
}

static void a_device_is_timed_once_and_only_on_arithmetic_that_it_has(void **state)
{
    struct device *device = test_device();
    const bool has_fp64 = device->info.has_fp64;
    device->info.has_fp64 = false;
    json_object_clear(device->findings);
    assert_int_equal(choose(TRANSFORM_AUTO)->arithmetic, TRANSFORM_INTEGER);
    assert_ptr_equal(world.tester, &tf_testers[TF_BIPARTITE]);
    assert_int_equal(choose(TRANSFORM_AUTO)->arithmetic, TRANSFORM_INTEGER);
    assert_null(world.tester);

    struct rig rig = tf_rig(TWO_FACTOR_LINE);
    rig.setup.settings.transform = TRANSFORM_FP64;
    assert_null(work_open(&rig.setup, &rig.err));
    assert_int_equal(rig.err.kind, ERROR_INPUT);
    rig_free(&rig);
    device->info.has_fp64 = has_fp64;
}

static void a_broken_tester_is_passed_over(void **state)
{
    log_set_level(LOG_ERR);
    json_object_clear(test_device()->findings);
    world.broken[0] = &tf_testers[TF_MONTGOMERY];
    world.broken[1] = &tf_testers[TF_BIPARTITE];
    assert_null(choose(TRANSFORM_INTEGER));
    world.broken[1] = NULL;
    assert_ptr_equal(choose(TRANSFORM_INTEGER), &tf_testers[TF_BIPARTITE]);

    /* So short a level is not timed. */
    struct rig rig = tf_rig("Factor=5056202117,53,54");
    assert_int_equal(run_to_end(&rig), WORK_DONE);
    assert_int_equal(rig_progress(&rig).errors.corrupt_state, 2);
    assert_ptr_equal(world.tester, &tf_testers[TF_MIXED_FP64]);
    rig_free(&rig);
}

/* An empty list means no finding at all. */
static void assert_provisional(struct rig *rig, const char *factors)
{
    struct work_finding findings[WORK_MAX_RESULTS];
    rig_open(rig);
    assert_int_equal(work_findings(rig->job, findings), *factors != '\0');
    if (*factors == '\0')
        return;
    assert_string_equal(findings[0].result.factors, factors);
    assert_false(findings[0].is_final || findings[0].result.range_complete);
    assert_int_equal(findings[0].result.bit_lo, 25);
    assert_int_equal(findings[0].result.bit_hi, 27);
}

static void step_until_something_is_found(struct rig *rig)
{
    struct work_finding findings[WORK_MAX_RESULTS];
    do
        assert_int_equal(rig_step(rig), WORK_RUNNING);
    while (work_findings(rig->job, findings) == 0);
}

static void a_factor_is_a_finding_at_once_and_stays_one(void **state)
{
    world.one_class_a_launch = true;
    struct rig rig = tf_rig("Factor=4211,25,30");
    assert_provisional(&rig, "");
    step_until_something_is_found(&rig);
    assert_provisional(&rig, "92271433");
    rig_stop(&rig);
    assert_provisional(&rig, "92271433");
    rig_free(&rig);

    /* The card fails for good, with no checkpoint to go back to. */
    rig = tf_rig("Factor=4211,25,30");
    step_until_something_is_found(&rig);
    world.fault = skip_a_tile;
    world.faulty_launches = 1000;
    assert_int_equal(run_to_end(&rig), WORK_FAILED);
    assert_provisional(&rig, "92271433");
    rig_free(&rig);
}

static void tiny_levels_give_no_forecast(void **state)
{
    struct rig rig = tf_rig("Factor=136279841,1,77");
    rig.setup.settings.checkpoint_seconds = 0;
    while (strcmp(rig_progress(&rig).stage, "TF45") != 0) {
        assert_int_equal(rig_step(&rig), WORK_RUNNING);
        assert_true(rig_progress(&rig).seconds_left == 0);
    }
    rig_free(&rig);
}

/* The level is worth 112.3 GHz-days, and the next twice that. */
static void progress_and_speed_agree(void **state)
{
    struct rig rig = tf_rig("Factor=136279841,76,78");
    const struct tf_foreign_state nearly_done = {76, 77, 4620, 4600, ""};
    assert_ok(tf_adopt(rig.setup.dir, &rig.setup.line, &nearly_done, &rig.err) == 0, &rig.err);
    rig.setup.settings.checkpoint_seconds = 0.1;
    rig.setup.settings.transform = TRANSFORM_INTEGER;
    while (rig_progress(&rig).ghz_days_per_day == 0)
        assert_int_equal(rig_step(&rig), WORK_RUNNING);

    struct work_progress progress = rig_progress(&rig);
    assert_string_equal(progress.stage, "TF77");
    assert_float_equal(progress.fraction, 1.0 / 3, 0.005);
    assert_float_equal(progress.seconds_left * progress.ghz_days_per_day / 86400, 2 * 112.3, 1);
    rig_free(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_factor_ends_the_job_with_its_level, reset),
        cmocka_unit_test_setup(only_new_primes_inside_the_range_are_reported, reset),
        cmocka_unit_test_setup(the_smallest_and_largest_exponents_work, reset),
        cmocka_unit_test_setup(factors_of_one_class_all_come_out, reset),
        cmocka_unit_test_setup(a_composite_is_split, reset),
        cmocka_unit_test_setup(complete_ranges_give_exactly_their_primes, reset),
        cmocka_unit_test_setup(a_kill_after_every_class_changes_nothing, reset),
        cmocka_unit_test_setup(a_long_class_resumes_in_its_middle, reset),
        cmocka_unit_test_setup(a_checkpoint_of_version_1_resumes, reset),
        cmocka_unit_test_setup(a_damaged_or_foreign_checkpoint_is_passed_over, reset),
        cmocka_unit_test_setup(an_adopted_job_goes_on_after_the_last_class, reset),
        cmocka_unit_test_setup(a_state_that_does_not_fit_is_not_adopted, reset),
        cmocka_unit_test_setup(a_sick_card_fails_loudly, reset),
        cmocka_unit_test_setup(a_fault_casts_doubt_on_the_launches_before_it, reset),
        cmocka_unit_test_setup(launches_shrink_to_the_memory_that_is_free, reset),
        cmocka_unit_test_setup(the_arithmetic_can_be_forced, reset),
        cmocka_unit_test_setup(a_device_is_timed_once_and_only_on_arithmetic_that_it_has, reset),
        cmocka_unit_test_setup(a_broken_tester_is_passed_over, reset),
        cmocka_unit_test_setup(a_factor_is_a_finding_at_once_and_stays_one, reset),
        cmocka_unit_test_setup(tiny_levels_give_no_forecast, reset),
        cmocka_unit_test_setup(progress_and_speed_agree, reset),
    };
    real_allocate = test_device()->opencl->allocate;
    test_device()->opencl->allocate = allocate_if_small;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
