/* Whole ECM jobs. The orders of the points behind each known answer were computed with PARI. */
#include <inttypes.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "gpu/checked/pace.h"
#include "gpu/ecm/bounds.h"
#include "gpu/ecm/multiplier.h"
#include "gpu/ecm/state.h"
#include "tests/support/primality.h"

/* 2^1637 - 1 is this times a prime, and 2^1279 - 1 is prime. */
#define FACTOR "81679753"
#define ASSIGNED "ECM=0123456789ABCDEF0123456789ABCDEF,"

static uint64_t first_sigma; /* of the next crop; 0 for a random one */
static size_t full_batch;    /* 0 for the ring's own */

__typeof__(family_draw) __real_family_draw;
int __wrap_family_draw(struct sigmas *sigmas, size_t count, struct error *err)
{
    const int rc = __real_family_draw(sigmas, count, err);
    if (first_sigma)
        sigmas->first = first_sigma;
    return rc;
}

__typeof__(ring_full_batch) __real_ring_full_batch;
size_t __wrap_ring_full_batch(const struct ring *ring)
{
    return full_batch ? full_batch : __real_ring_full_batch(ring);
}

static bool crawls; /* each step is one call, and each leg is the shortest */

__typeof__(pace_batch) __real_pace_batch;
uint64_t __wrap_pace_batch(const struct pace *pace, double seconds)
{
    return crawls ? 1 : __real_pace_batch(pace, seconds);
}

__typeof__(course_step_seconds) __real_course_step_seconds;
double __wrap_course_step_seconds(const struct course *course)
{
    return crawls ? 0 : __real_course_step_seconds(course);
}

static unsigned notes_of_idleness;

PRINTF_LIKE(2) void __wrap_log_line(int priority, const char *format, ...)
{
    if (strstr(format, "curves at once"))
        notes_of_idleness++;
}

int __wrap_fsync(int fd)
{
    return 0;
}

/* The curves that have gone to a harvest, and among the first 64 sigmas, those with FACTOR. */
static struct sight {
    size_t curves, crops;
    uint64_t last_sigma, in_stage1, in_stage2;
} seen;

__typeof__(harvest_take) __real_harvest_take;
void __wrap_harvest_take(struct harvest *harvest, size_t i, struct curve *curve)
{
    const unsigned long factor = strtoul(FACTOR, NULL, 10);
    seen.curves++;
    seen.crops += i == 0;
    seen.last_sigma = harvest->sigmas.first + i;
    const uint64_t place = seen.last_sigma - first_sigma;
    if (place < 64 && mpz_divisible_ui_p(curve->z, factor))
        seen.in_stage1 |= UINT64_C(1) << place;
    else if (place < 64 && mpz_divisible_ui_p(curve->product, factor))
        seen.in_stage2 |= UINT64_C(1) << place;
    __real_harvest_take(harvest, i, curve);
}

/* One product of GMP's is wrong, or from that one on those of residues are zero. They are counted
 * from 1. */
static atomic_uint products, wrong_product;
static bool products_vanish;

__typeof__(mpz_mul) __real___gmpz_mul;
void __wrap___gmpz_mul(mpz_ptr x, mpz_srcptr a, mpz_srcptr b)
{
    const bool are_residues = mpz_size(a) == 20 && mpz_size(b) == 20; /* of M1279 */
    __real___gmpz_mul(x, a, b);
    const unsigned number = ++products;
    if (number == wrong_product)
        mpz_combit(x, 37 * number % mpz_sizeinbase(x, 2));
    if (products_vanish && number >= wrong_product && are_residues)
        mpz_set_ui(x, 0);
}

static int reset(void **state)
{
    first_sigma = full_batch = 0;
    wrong_product = 0;
    products_vanish = crawls = false;
    seen = (struct sight){0};
    return 0;
}

static size_t run_for_findings(struct rig *rig, struct work_finding findings[WORK_MAX_RESULTS])
{
    for (enum work_state state; (state = rig_step(rig)) != WORK_DONE;)
        assert_ok(state != WORK_FAILED, &rig->err);
    const size_t count = work_findings(rig->job, findings);
    rig_kill(rig);
    return count;
}

/* Suyama's curves are named on the line, and the others come from the random source. */
static struct rig one_curve(enum curve_family family, uint64_t p, uint64_t sigma, uint64_t b1,
                            uint64_t b2)
{
    first_sigma = sigma;
    struct text tail = {""};
    if (family == CURVE_SUYAMA)
        tail = text_printf(",%" PRIu64, sigma);
    return rig_new("ECM=1,2,%" PRIu64 ",-1,%" PRIu64 ",%" PRIu64 ",1%s", p, b1, b2, tail.chars);
}

static struct result run_curve(enum curve_family family, uint64_t p, uint64_t sigma, uint64_t b1,
                               uint64_t b2)
{
    struct rig rig = one_curve(family, p, sigma, b1, b2);
    return rig_result(&rig);
}

/* The two largest prime powers in the order of the curve's point, mod FACTOR. */
static const struct example {
    enum curve_family family;
    uint64_t sigma, second, largest;
} examples[] = {
    {CURVE_SUYAMA, 9, 29, 163},
    {CURVE_SUYAMA, 16, 49, 457},
    {CURVE_ATKIN_MORAIN, 6, 113, 941},
};

static void a_factor_comes_out_at_its_bounds_and_not_below(void **state)
{
    for (const struct example *e = examples; e < examples + COUNT_OF(examples); e++) {
        struct result result = run_curve(e->family, 1637, e->sigma, e->largest, e->largest);
        assert_string_equal(result.factors, FACTOR);
        assert_true(result.family == e->family && result.sigma == e->sigma && result.stage == 1);
        assert_true(result.curves == 1 && result.b1 == e->largest && result.b2 == 0);

        result = run_curve(e->family, 1637, e->sigma, e->largest - 1, e->largest - 1);
        assert_true(!*result.factors && result.curves == 1 && result.b2 == 0);

        result = run_curve(e->family, 1637, e->sigma, e->second, e->largest);
        assert_string_equal(result.factors, FACTOR);
        assert_true(result.stage == 2 && result.b1 == e->second && result.b2 >= e->largest);
    }
}

static void the_published_curves_find_their_factors(void **state)
{
    FILE *file = test_shared_file("vectors/ecm.tsv");
    char text[256], family[16], factor[64];
    unsigned rows = 0;
    while (fgets(text, sizeof text, file)) {
        uint64_t p, sigma, b1, b2;
        /* NOLINTNEXTLINE(cert-err34-c) */
        if (sscanf(text, "%" SCNu64 " %15s %" SCNu64 " %" SCNu64 " %" SCNu64 " %63s", &p, family,
                   &sigma, &b1, &b2, factor) != 6)
            continue;
        if (strcmp(family, "3") == 0 || p > 50000 || p * b1 > 50000000)
            continue;
        const bool is_suyama = strcmp(family, "0") == 0;
        const struct result result =
            run_curve(is_suyama ? CURVE_SUYAMA : CURVE_ATKIN_MORAIN, p, sigma, b1, b2);
        if (!strstr(result.factors, factor))
            fail_msg("M%" PRIu64 " gave \"%s\", without %s", p, result.factors, factor);
        rows++;
    }
    fclose(file);
    assert_true(rows >= 10);
}

/* Of sigmas 100 to 139, with B1 = 300 and B2 = 3000. */
static const unsigned stage1_sigmas[] = {110, 122, 136},
                      stage2_sigmas[] = {103, 106, 108, 115, 127};

static uint64_t set_of(const unsigned *sigmas, size_t count)
{
    uint64_t set = 0;
    for (size_t i = 0; i < count; i++)
        set |= UINT64_C(1) << (sigmas[i] - 100);
    return set;
}

static void assert_finds_are_as_predicted(void)
{
    const uint64_t in_stage2 = set_of(stage2_sigmas, COUNT_OF(stage2_sigmas));
    assert_int_equal(seen.in_stage1, set_of(stage1_sigmas, COUNT_OF(stage1_sigmas)));
    assert_int_equal(seen.in_stage2 & in_stage2, in_stage2);
    assert_true(__builtin_popcountll(seen.in_stage2) < 2 * __builtin_popcountll(in_stage2));
}

static void assert_crop_is_as_predicted(struct rig *rig)
{
    first_sigma = 100;
    full_batch = 40;
    seen = (struct sight){0};
    const struct result result = rig_result(rig);
    assert_string_equal(result.factors, FACTOR);
    assert_int_equal(result.curves, 40);
    assert_int_equal(result_error_total(&result.errors), 0);
    assert_finds_are_as_predicted();
}

static void each_curve_of_a_crop_is_that_of_its_sigma(void **state)
{
    struct rig rig = rig_new("ECM=1,2,1637,-1,300,3000,40");
    assert_crop_is_as_predicted(&rig);

    rig = rig_new("ECM=1,2,1637,-1,300,3000,40");
    rig.setup.device = test_device();
    rig.setup.settings.transform = TRANSFORM_FP64;
    assert_crop_is_as_predicted(&rig);
}

/* It makes a leg or two of stage 1, which outlast a stop. */
static void crawl_and_stop(struct rig *rig)
{
    const double before = rig_progress(rig).fraction;
    crawls = true;
    for (int i = 0; i < 100; i++)
        assert_int_equal(rig_step(rig), WORK_RUNNING);
    crawls = false;
    rig_stop(rig);
    assert_true(rig_progress(rig).fraction > before);
    rig_kill(rig);
}

static void a_crop_that_moves_to_less_memory_is_cut_and_loses_nothing(void **state)
{
    enum { REGISTER = 1637 / 8 + 4 * sizeof(mpz_t), CURVE = 43 * REGISTER };
    first_sigma = 100;
    full_batch = 40;
    struct rig rig = rig_new("ECM=1,2,1637,-1,300,3000,40,\"" FACTOR "\"");
    crawl_and_stop(&rig);

    full_batch = 1;
    rig.setup.settings.memory = 25 * CURVE;
    crawl_and_stop(&rig);
    rig.setup.settings.memory = 10 * CURVE;
    crawl_and_stop(&rig);

    rig.setup.settings.memory = 0;
    const struct result result = rig_result(&rig);
    assert_true(result.curves == 40 && seen.curves == 40 && seen.crops == 3);
    assert_int_equal(result_error_total(&result.errors), 0);
    assert_finds_are_as_predicted();
}

static void a_factor_of_stage_1_does_not_wait_for_a_long_stage_2(void **state)
{
    struct rig rig = rig_new("ECM=1,2,1637,-1,457,1000000000000000,1,16");
    rig.setup.settings.memory = 1 << 20;
    const struct result result = rig_result(&rig);
    assert_string_equal(result.factors, FACTOR);
    assert_true(result.stage == 1 && result.b2 == 0 && result.curves == 1);

    /* With no factor, it counts nothing. */
    rig = rig_new("ECM=1,2,1637,-1,456,1000000000000000,1,16");
    rig.setup.settings.memory = 1 << 20;
    for (int i = 0; i < 4; i++)
        assert_int_equal(rig_step(&rig), WORK_RUNNING);
    struct work_finding findings[WORK_MAX_RESULTS];
    assert_int_equal(work_findings(rig.job, findings), 0);
    assert_true(rig_progress(&rig).fraction < 0.01);
    rig_free(&rig);
}

static void a_known_factor_is_not_found_again(void **state)
{
    first_sigma = 100;
    full_batch = 40;
    struct rig rig = rig_new("ECM=1,2,1637,-1,300,3000,40,\"" FACTOR "\"");
    const struct result result = rig_result(&rig);
    assert_true(seen.in_stage1 && !*result.factors);
    assert_true(result.curves == 40 && result.b1 == 300 && result.b2 == 3000);
}

static void factors_that_come_out_together_are_split(void **state)
{
    struct result result = run_curve(CURVE_ATKIN_MORAIN, 67, 10, 20000, 20000);
    assert_string_equal(result.factors, "193707721,761838257287");
    assert_true(result.stage == 1 && result.sigma == 10);
    result = run_curve(CURVE_ATKIN_MORAIN, 67, 10, 1000, 20000);
    assert_string_equal(result.factors, "193707721,761838257287");
    assert_int_equal(result.stage, 2);
    assert_string_equal(run_curve(CURVE_SUYAMA, 29, 8, 3000, 3000).factors, "233,1103,2089");
}

static void a_prime_is_no_factor_of_itself(void **state)
{
    static const char *const lines[] = {"ECM=1,2,2,-1,100,1000,3", "ECM=1,2,13,-1,10000,0,3",
                                        "ECM=1,2,11,-1,1000,5000,3,\"23\""};
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct rig rig = rig_new("%s", lines[i]);
        const struct result result = rig_result(&rig);
        assert_true(!*result.factors && result.curves == 3);
    }
}

static void each_factor_has_a_sigma_that_finds_it(void **state)
{
    first_sigma = 22;
    full_batch = 6;
    struct rig rig = rig_new("ECM=1,2,67,-1,729,14000,6");
    struct work_finding found[WORK_MAX_RESULTS];
    assert_int_equal(run_for_findings(&rig, found), 2);
    struct result saved[WORK_MAX_RESULTS];
    assert_int_equal(work_saved_results(rig.setup.dir, &rig.setup.line, saved), 2);
    assert_string_equal(saved[1].factors, found[1].result.factors);
    rig_free(&rig);
    const struct result *a = &found[1].result, *b = &found[0].result;
    assert_string_equal(a->factors, "193707721");
    assert_true(a->sigma == 24 && a->stage == 1 && a->b2 == 14000);
    assert_string_equal(b->factors, "761838257287");
    assert_true(b->sigma == 26 && b->stage == 2 && b->b2 >= 14000);
    assert_true(a->curves == 1 && b->curves == 5);
}

static void only_an_assignment_gets_more_curves_than_it_asks(void **state)
{
    full_batch = 8;
    struct rig rig = rig_new(ASSIGNED "1,2,1279,-1,30,30,3");
    assert_true(rig_result(&rig).curves == 8 && seen.curves == 8);

    seen = (struct sight){0};
    rig = rig_new("ECM=1,2,1279,-1,30,30,43");
    assert_true(rig_result(&rig).curves == 43 && seen.curves == 43 && seen.crops == 3);

    rig = rig_new(ASSIGNED "1,2,1279,-1,30,30,5,77");
    assert_true(rig_result(&rig).curves == 1 && seen.last_sigma == 77);
}

static void a_line_is_told_once_if_it_leaves_the_card_half_idle(void **state)
{
    static const char *const lines[] = {"ECM=1,2,1279,-1,30,30,4", "ECM=1,2,1279,-1,30,30,9",
                                        "ECM=1,2,1279,-1,30,30,1,77",
                                        ASSIGNED "1,2,1279,-1,30,30,1"};
    full_batch = 8;
    notes_of_idleness = 0;
    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct rig rig = rig_new("%s", lines[i]);
        rig_result(&rig);
        assert_int_equal(notes_of_idleness, 1);
    }
}

static void random_sigmas_differ_and_fit_a_double(void **state)
{
    struct sigmas a, b;
    struct error err;
    assert_ok(family_draw(&a, 1000, &err) == 0 && family_draw(&b, 1000, &err) == 0, &err);
    assert_true(a.first != b.first && a.first + a.count < UINT64_C(1) << 53);
    assert_true(a.first > 1000000 || b.first > 1000000);
}

static uint64_t curves_reported(const struct rig *rig)
{
    struct work_finding findings[WORK_MAX_RESULTS];
    return work_findings(rig->job, findings) ? findings[0].result.curves : 0;
}

/* Steps take a millisecond. It goes on with another batch, and another size of table. */
static void stops_and_kills_lose_no_curve_and_count_none_twice(void **state)
{
    struct rig rig = rig_new("ECM=1,2,1279,-1,400,2000,7");
    rig.setup.settings.checkpoint_seconds = 0.001;
    uint64_t reported = 0;
    for (unsigned turn = 0; rig_step(&rig) != WORK_DONE; turn++) {
        assert_true(curves_reported(&rig) >= reported && curves_reported(&rig) <= seen.curves);
        reported = curves_reported(&rig);
        if (turn % 64 == 7)
            rig_stop(&rig);
        if (turn % 64 == 63)
            rig_kill(&rig);
        if (!rig.job) {
            full_batch = 1 + turn % 3;
            rig.setup.settings.memory = turn % 5 ? 0 : 1 << 20;
        }
    }
    assert_int_equal(rig_result(&rig).curves, 7);
}

static void a_factor_outlasts_a_stop_at_any_step(void **state)
{
    const struct example *e = &examples[COUNT_OF(examples) - 1];
    bool is_done = false;
    for (unsigned steps = 1; !is_done; steps += 1 + steps / 4) {
        struct rig rig = one_curve(e->family, 1637, e->sigma, 300, 100 * e->largest);
        rig.setup.settings.checkpoint_seconds = 0.001;
        for (unsigned i = 0; i < steps && !is_done; i++)
            is_done = rig_step(&rig) == WORK_DONE;
        rig_stop(&rig);
        first_sigma = e->sigma + 1;
        const bool has_begun = rig_progress(&rig).fraction > 0;
        const struct result result = rig_result(&rig);
        if (has_begun)
            assert_true(strcmp(result.factors, FACTOR) == 0 && result.sigma == e->sigma);
    }
}

static void a_checkpoint_that_cannot_be_right_is_set_aside(void **state)
{
    static const char *const changes[] = {
        "{\"done\": 4}",
        "{\"b1\": 31}",
        "{\"b2\": 3}",
        "{\"stage1\": {\"first\": 9, \"count\": 1}}",
        "{\"leftovers\": [{\"first\": 9, \"count\": 1, \"reached\": 9}]}",
        "{\"harvest\": {\"first\": 9, \"count\": -1}}",
        "{\"finds\": [{\"sigma\": 9, \"stage\": 1, \"factors\": \"7\"}]}",
    };
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        struct rig rig = rig_new("ECM=1,2,1279,-1,30,30,3");
        rig_finish(&rig);
        struct snapshot *snapshot = snapshot_read(rig.setup.dir, "ecm", &rig.err);
        json_object_update_new(snapshot->fields, json_loads(changes[i], 0, NULL));
        assert_ok(snapshot_write(snapshot, rig.setup.dir, "ecm", NULL, &rig.err) == 0, &rig.err);
        snapshot_free(snapshot);
        const struct result result = rig_finish(&rig);
        assert_true(result.curves == 3 && !*result.factors && rig_has_file(&rig, "ecm.bad"));
        rig_free(&rig);
    }
}

static void no_wrong_product_loses_a_factor(void **state)
{
    for (const struct example *e = examples; e < examples + COUNT_OF(examples); e++) {
        products = 0;
        wrong_product = 0;
        run_curve(e->family, 1637, e->sigma, e->second, e->largest);
        const unsigned all = products;
        unsigned caught = 0;
        for (unsigned wrong = 1; wrong <= all; wrong += 1 + all / 150) {
            struct rig rig = one_curve(e->family, 1637, e->sigma, e->second, e->largest);
            products = 0;
            wrong_product = wrong;
            const struct result result = rig_result(&rig);
            assert_string_equal(result.factors, FACTOR);
            assert_true(result.sigma == e->sigma && result.stage == 2);
            caught += result_error_total(&result.errors);
        }
        assert_true(caught > 50);
    }
}

static void a_card_that_gives_zeros_reports_nothing(void **state)
{
    struct rig rig = rig_new("ECM=1,2,1279,-1,3000,3000,1");
    products = 0;
    wrong_product = 3000;
    products_vanish = true;
    enum work_state now = WORK_RUNNING;
    while (now == WORK_RUNNING)
        now = rig_step(&rig);
    assert_true(now == WORK_FAILED && rig.err.kind == ERROR_DEVICE);
    assert_int_equal(curves_reported(&rig), 0);
    rig_free(&rig);
}

/* The calls, made on whole numbers. Returns their cost. */
static double replay(mpz_t point, const struct calls *calls, size_t entries)
{
    mpz_t table[MULTIPLIER_MOST_ENTRIES];
    double cost = 0;
    for (size_t e = 0; e < entries; e++)
        mpz_init(table[e]);
    mpz_set_ui(point, 1);
    for (const struct call *call = calls->list; call < calls->list + calls->count; call++) {
        assert_true(call->entry < entries);
        cost += edwards_cost(call->formula);
        if (call->formula == EDWARDS_DOUBLE || call->formula == EDWARDS_DOUBLE_ADD)
            mpz_mul_2exp(point, point, 1);
        if (call->formula == EDWARDS_DOUBLE_ADD)
            mpz_add(point, point, table[call->entry]);
        if (call->formula == EDWARDS_NEGATE)
            mpz_neg(point, point);
        if (call->formula == EDWARDS_STORE)
            mpz_set(table[call->entry], point);
        if (call->formula == EDWARDS_LOAD)
            mpz_set(point, table[call->entry]);
    }
    for (size_t e = 0; e < entries; e++)
        mpz_clear(table[e]);
    return cost;
}

static void the_calls_multiply_by_the_number_at_the_cost_foreseen(void **state)
{
    gmp_randstate_t dice;
    gmp_randinit_default(dice);
    mpz_t number, point;
    mpz_inits(number, point, NULL);
    for (unsigned bits = 1; bits < 50000; bits += 1 + bits / 2) {
        for (size_t entries = 1; entries <= MULTIPLIER_MOST_ENTRIES; entries *= 8) {
            /* The short ones have long runs of ones and zeros. */
            (bits < 2000 ? mpz_rrandomb : mpz_urandomb)(number, dice, bits);
            struct calls calls = multiplier_calls(number, entries);
            const double cost = replay(point, &calls, entries);
            assert_int_equal(mpz_cmpabs(point, number), 0);
            if (bits >= 2000)
                assert_true(fabs(cost / multiplier_cost(bits, entries) - 1) < 0.03);
            free(calls.list);
        }
    }
    mpz_clears(number, point, NULL);
    gmp_randclear(dice);
}

static uint64_t b2_for(const char *text, uint64_t memory, double stage1_seconds)
{
    struct workline line;
    struct error err;
    assert_ok(workline_parse(text, &line, &err) == 1, &err);
    const struct ecm_costs costs = {110503, 50e-9, 132, 45000, memory};
    return ecm_choose_b2(&line, &costs, 132, stage1_seconds);
}

static void an_open_b2_follows_the_costs(void **state)
{
    const uint64_t plenty = UINT64_C(64) << 30;
    const uint64_t usual = b2_for("ECM=1,2,110503,-1,50000", plenty, 0.04);
    assert_in_range(usual, 2000000, 200000000);
    assert_true(b2_for("ECM=1,2,110503,-1,50000", plenty, 0.4) > usual);
    assert_true(b2_for("ECM=1,2,110503,-1,50000", 20 << 20, 0.04) < usual);

    assert_true(b2_for("ECM=1,2,110503,-1,50000,5000000", plenty, 0.4) > 5000000);
    assert_int_equal(b2_for("ECM=1,2,110503,-1,50000,5000000", plenty, 0.001), 5000000);
    assert_int_equal(b2_for("ECM=1,2,110503,-1,50000,5000000,1,99", plenty, 0.4), 5000000);
    assert_int_equal(b2_for("ECM=1,2,110503,-1,50000,5000001", plenty, 0.4), 5000001);
    assert_int_equal(b2_for("ECM=1,2,110503,-1,50000,50000", plenty, 0.4), 50000);
}

static void a_sample_projects_both_stages_of_a_long_job(void **state)
{
    struct rig rig = rig_new("ECM=1,2,1279,-1,1000000000,2000000000,3");
    rig.is_benchmark = true;
    rig.sample.seconds = 0.05;
    for (enum work_state now; (now = rig_step(&rig)) != WORK_DONE;)
        assert_ok(now != WORK_FAILED, &rig.err);
    const struct work_progress progress = rig_progress(&rig);
    assert_true(progress.stage1_seconds_per_curve > progress.stage2_seconds_per_curve);
    assert_true(progress.stage2_seconds_per_curve > 0);
    assert_int_equal(curves_reported(&rig), 0);
    rig_free(&rig);
}

#define TEST(name) cmocka_unit_test_setup(name, reset)

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        TEST(a_factor_comes_out_at_its_bounds_and_not_below),
        TEST(the_published_curves_find_their_factors),
        TEST(each_curve_of_a_crop_is_that_of_its_sigma),
        TEST(a_crop_that_moves_to_less_memory_is_cut_and_loses_nothing),
        TEST(a_factor_of_stage_1_does_not_wait_for_a_long_stage_2),
        TEST(a_known_factor_is_not_found_again),
        TEST(factors_that_come_out_together_are_split),
        TEST(a_prime_is_no_factor_of_itself),
        TEST(each_factor_has_a_sigma_that_finds_it),
        TEST(only_an_assignment_gets_more_curves_than_it_asks),
        TEST(a_line_is_told_once_if_it_leaves_the_card_half_idle),
        TEST(random_sigmas_differ_and_fit_a_double),
        TEST(stops_and_kills_lose_no_curve_and_count_none_twice),
        TEST(a_factor_outlasts_a_stop_at_any_step),
        TEST(a_checkpoint_that_cannot_be_right_is_set_aside),
        TEST(no_wrong_product_loses_a_factor),
        TEST(a_card_that_gives_zeros_reports_nothing),
        TEST(the_calls_multiply_by_the_number_at_the_cost_foreseen),
        TEST(an_open_b2_follows_the_costs),
        TEST(a_sample_projects_both_stages_of_a_long_job),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
