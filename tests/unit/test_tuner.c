/* Choosing a shape: falling back from kernels that fail, and tuning beside the work. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/checked/guard.h"
#include "gpu/device/program.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/plan.h"
#include "tests/support/support.h"

enum { EXPONENT = 21701 };

/* The plans that the tuner is given, and what goes wrong with the first. */
#define GUESS "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,0,0"
#define OTHER "FP64/2.4.1.4,8x1,0,1,0/2.3.1.4,6x1,0,1,0/1,1,0,0,0,0"
#define GUESS_EARLY "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,2,0"
#define OTHER_EARLY "FP64/2.4.1.4,8x1,0,1,0/2.3.1.4,6x1,0,1,0/1,1,0,0,2,0"
#define OTHER_STAMPED "FP64/2.4.1.4,8x1,0,1,0/2.3.1.4,6x1,0,1,0/1,1,0,0,1,0"
#define INTEGER "M61/2.2.1.4,4x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0"
static const char *guess, *other;
static enum { SOUND, WONT_BUILD, MISCOMPILED, NEVER_SENDS } fault;
static const char *faulty; /* a line that only the faulty shape's source has */
static unsigned timings;

void __wrap_plan_shapes(struct plans *plans, const struct device_info *device,
                        const struct field *field, struct demand demand, bool plain)
{
    plans->count = 0;
    for (int i = 0; i < 2; i++) {
        struct shape *shape = &plans->shapes[plans->count];
        assert_true(shape_parse(i != plain ? other : guess, shape));
        plans->count += shape->field == field;
    }
}

size_t __wrap_plan_fields(struct plans *plans, const struct device_info *device,
                          enum transform_choice choice, struct demand demand, bool plain)
{
    size_t count = 0;
    for (size_t i = 0; i < FIELDS; i++) {
        __wrap_plan_shapes(&plans[count], device, fields[i], demand, plain);
        count += plans[count].count > 0;
    }
    return count;
}

enum overlap __wrap_variant_overlap(const struct device_info *device, const struct shape *shape)
{
    return device->extended_local_memory ? OVERLAP_STAMPS : OVERLAP_NONE;
}

int __wrap_variant_next(struct shape *shape, const struct device_info *device, unsigned n)
{
    return -1;
}

/* No test may depend on a real timing, so the second plan is declared the faster. */
double __wrap_timing_of_squaring(struct device *device, const struct shape *shape,
                                 uint64_t exponent, struct error *err)
{
    timings++;
    struct shape apart = *shape;
    apart.overlap = OVERLAP_NONE;
    return strcmp(shape_name(&apart).text, other) == 0 ? 1 : 2;
}

static void overwrite(char *source, const char *old, const char *new)
{
    char *at = strstr(source, old);
    for (size_t i = 0; at && new[i]; i++)
        at[i] = new[i];
}

cl_program __real_program_build(struct device *device, const char *const *sources,
                                const char *options, struct error *err);

cl_program __wrap_program_build(struct device *device, const char *const *sources,
                                const char *options, struct error *err)
{
    if (fault == SOUND || !strstr(sources[0], faulty))
        return __real_program_build(device, sources, options, err);
    char *source = memory_printf("%s", sources[0]);
    if (fault == WONT_BUILD)
        overwrite(source, "void sweep(", "junk sweep(");
    if (fault == MISCOMPILED)
        overwrite(source, "x[j][1] += carry", "x[j][1] -= carry");
    if (fault == NEVER_SENDS) {
        overwrite(source, "words[i] = tag;", "words[i] = 0;  ");
        overwrite(source, "SPINS 100000000", "SPINS 20       ");
    }
    cl_program program =
        __real_program_build(device, (const char *const[]){source, NULL}, options, err);
    free(source);
    return program;
}

/* A device of its own, which has tuned nothing yet. */
static int set_up(void **state)
{
    struct error err;
    guess = GUESS, other = OTHER, fault = SOUND, timings = 0;
    *state = device_open(&test_device()->info, NULL, &err);
    return *state ? 0 : -1;
}

static int tear_down(void **state)
{
    device_close(*state);
    return 0;
}

static void assert_opens_as(struct device *device, enum tuning tune, const char *shape)
{
    struct error err;
    struct ring *ring = ring_open(device, EXPONENT, &(struct ring_options){.tune = tune}, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_shape(ring), shape);
    ring_close(ring);
}

static void a_guess_that_fails_gives_way_to_another(void **state)
{
    faulty = "#define WIDTH 16\n";
    for (fault = WONT_BUILD; fault <= NEVER_SENDS; fault++)
        assert_opens_as(*state, TUNE_NEVER, OTHER);
}

static void overlapping_is_tried_afresh_at_each_start(void **state)
{
    struct device *device = *state;
    device->info.extended_local_memory = device->info.local_memory;
    faulty = "#define STAMPS 1\n", fault = WONT_BUILD;
    assert_opens_as(device, TUNE_NEVER, GUESS_EARLY);
    assert_opens_as(device, TUNE_FIRST, OTHER);
    assert_opens_as(device, TUNE_FIRST, OTHER_EARLY);
    fault = SOUND;
    assert_opens_as(device, TUNE_FIRST, OTHER_STAMPED);
    assert_int_equal(timings, 3);
}

static void a_device_that_has_failed_does_not_overlap(void **state)
{
    struct device *device = *state;
    device->info.extended_local_memory = device->info.local_memory;
    device->has_failed = true;
    assert_opens_as(device, TUNE_NEVER, GUESS);
}

static void a_stalled_sweep_is_an_error(void **state)
{
    struct error err;
    faulty = "#define WIDTH 16\n", fault = NEVER_SENDS, other = GUESS;
    assert_null(ring_open(*state, EXPONENT, &(struct ring_options){0}, &err));
    assert_int_equal(err.kind, ERROR_DEVICE);
    assert_non_null(strstr(err.text, "stalled"));
}

static void a_faster_shape_that_is_wrong_does_not_win(void **state)
{
    guess = OTHER, other = GUESS, faulty = "#define WIDTH 16\n", fault = MISCOMPILED;
    assert_opens_as(*state, TUNE_FIRST, OTHER);
    assert_int_equal(timings, 2);
}

static void timing_picks_between_the_transforms(void **state)
{
    other = INTEGER;
    assert_opens_as(*state, TUNE_FIRST, INTEGER);
    assert_int_equal(timings, 2);
}

static void work_moves_to_the_winner_which_is_remembered(void **state)
{
    struct error err;
    struct ring *ring =
        ring_open(*state, EXPONENT, &(struct ring_options){.tune = TUNE_MEANWHILE}, &err);
    assert_ok(ring, &err);
    struct residue *x = residue_new(ring, &err);
    struct multiplicand *m = multiplicand_new(ring, &err);
    residue_set_ui(x, 3);

    /* A multiplicand cannot move, so the ring stays until it is freed. */
    unsigned squarings = 0, disturbed = 0;
    for (; strcmp(ring_shape(ring), OTHER) != 0; squarings++) {
        assert_true(squarings < 10000);
        if (timings == 2) {
            multiplicand_free(m);
            m = NULL;
        }
        residue_square(x, x, 1);
        assert_int_equal(ring_wait(ring, &err), RING_SOUND);
        disturbed += ring_was_tuning(ring);
        clock_sleep(0.02);
    }
    assert_null(m);
    assert_in_range(disturbed, 2, squarings - 8);
    assert_int_equal(ring_length(ring), 1536);
    residue_square(x, x, 30);

    mpz_t got, want;
    mpz_init(got);
    mpz_init_set_ui(want, 3);
    for (unsigned i = 0; i < squarings + 30; i++) {
        mpz_mul(want, want, want);
        mersenne_reduce(want, EXPONENT);
    }
    assert_ok(residue_get(got, x, &err) == 0, &err);
    assert_int_equal(mpz_cmp(got, want), 0);
    mpz_clears(got, want, NULL);
    ring_close(ring);

    assert_opens_as(*state, TUNE_FIRST, OTHER);
    assert_int_equal(timings, 2);
}

static void a_job_that_keeps_failing_moves_to_plain_kernels_for_good(void **state)
{
    struct error err;
    struct guard guard = {*state, EXPONENT, {.shape = GUESS}, .at_longest = true};
    assert_ok(guard_open(&guard, &err) == 0, &err);
    for (int failures = 0; failures < 4; failures++) {
        assert_string_equal(ring_shape(guard.ring), GUESS);
        assert_ok(guard_fail(&guard, FAULT_GERBICZ, 1, &err) == 0, &err);
    }
    assert_string_equal(ring_shape(guard.ring), OTHER);

    for (int passed = 0; passed < 2; passed++) {
        json_t *saved = json_object();
        struct guard resumed = {0};
        guard_save(&guard, saved);
        guard_load(&resumed, saved);
        json_decref(saved);
        assert_int_equal(resumed.tried.plain, passed);
        assert_ok(guard_pass(&guard, 2, &err) == 0, &err);
    }
    guard_close(&guard);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_guess_that_fails_gives_way_to_another),
        TEST(a_job_that_keeps_failing_moves_to_plain_kernels_for_good),
        TEST(overlapping_is_tried_afresh_at_each_start),
        TEST(a_device_that_has_failed_does_not_overlap),
        TEST(a_stalled_sweep_is_an_error),
        TEST(a_faster_shape_that_is_wrong_does_not_win),
        TEST(timing_picks_between_the_transforms),
        TEST(work_moves_to_the_winner_which_is_remembered),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
