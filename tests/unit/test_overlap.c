/* Sweeps that stamp their points: which launches may overlap, and what a sweep makes of old points.
 * PoCL runs one launch at a time, so tests/gpu/check_lengths.c covers the overlapping itself. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/residue/transform/ladder.h"
#include "gpu/residue/transform/probe.h"
#include "tests/support/support.h"

enum { EXPONENT = 21701 };
#define SHAPE "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,1,0"

static struct launcher real;
static atomic_uint rigged;
static unsigned overlaps_until_fault; /* 0 for never */
static char launches[64]; /* an O for each that may overlap the one before, and else a dot */

static int noted_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    const size_t count = strlen(launches);
    if (count + 1 < sizeof launches)
        launches[count] = launch->overlaps ? 'O' : '.';
    /* Its last columns are lost, as if another launch had run ahead of them. */
    struct launch changed = *launch;
    if (launch->overlaps && overlaps_until_fault && --overlaps_until_fault == 0)
        changed.groups--;
    return real.launch(launcher, &changed, err);
}

static char *replace(char *text, const char *old, const char *new)
{
    const char *at = strstr(text, old);
    if (!at)
        return text;
    char *changed = memory_printf("%.*s%s%s", (int)(at - text), text, new, at + strlen(old));
    free(text);
    return changed;
}

/* Its sweeps soon give up on a point, and each thread finds one of its points old at first. */
static struct kernel *rigged_build(struct launcher *launcher, const char *source, const char *name,
                                   unsigned registers, struct error *err)
{
    char *changed = replace(memory_printf("%s", source), "if (!(stale & STAMP) || gives_up(spins,",
                            "if (!(stale & STAMP) || gives_up(spins + SPINS - 3,");
    changed =
        replace(changed, "    const uint wanted =",
                "v[thread() % FIRST] = flip_stamp(-v[thread() % FIRST]); const uint wanted =");
    rigged += strstr(changed, "SPINS - 3") && strstr(changed, "flip_stamp(-v");
    struct kernel *kernel = real.build(launcher, changed, name, registers, err);
    free(changed);
    return kernel;
}

static void assert_launched(const char *expected)
{
    assert_string_equal(launches, expected);
    memset(launches, 0, sizeof launches);
}

static struct ring *open_ring(void)
{
    struct error err;
    struct ring *ring =
        ring_open(test_device(), EXPONENT, &(struct ring_options){.shape = SHAPE}, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_shape(ring), SHAPE);
    return ring;
}

static void a_sweep_overlaps_only_in_place_on_what_the_last_stored(void **state)
{
    struct error err;
    struct ring *ring = open_ring();
    struct residue *x = residue_new(ring, &err), *y = residue_new(ring, &err);
    struct multiplicand *m = multiplicand_new(ring, &err);
    residue_set_ui(x, 3);
    memset(launches, 0, sizeof launches);

    residue_square(x, x, 2);
    assert_launched(".OOO");
    residue_square_triple(x, x);
    assert_launched("OO");
    residue_square(y, x, 2);
    assert_launched(".OOO");
    residue_square(x, x, 1);
    assert_launched(".O");
    multiplicand_set(m, x);
    residue_multiply_by(x, x, m);
    residue_multiply_by(x, x, m);
    assert_launched("..OOO");
    residue_copy(x, y);
    residue_square(x, x, 1);
    assert_launched(".O");
    residue_subtract(x, x, y);
    residue_square(x, x, 1);
    assert_launched("..O");

    assert_int_equal(ring_wait(ring, &err), RING_SOUND);
    ring_close(ring);
}

static struct shape parsed_shape(void)
{
    struct shape shape;
    assert_true(shape_parse(SHAPE, &shape));
    return shape;
}

static void the_known_answer_needs_late_points_and_overlaps(void **state)
{
    struct error err;
    const struct shape shape = parsed_shape();
    memset(launches, 0, sizeof launches);
    rigged = 0;
    struct sweeps *sweeps = probe_open(test_device(), &shape, EXPONENT, &err);
    assert_ok(sweeps, &err);
    assert_true(rigged >= 2);
    assert_non_null(strstr(launches, "OOO"));
    sweeps_close(sweeps);
}

static void a_card_that_fails_the_stress_test_gets_no_stamps(void **state)
{
    struct error err;
    const struct shape shape = parsed_shape();
    struct device *device = test_device();
    const struct device_info info = device->info;
    strcpy(device->info.uuid, "another card");

    /* The known answer takes fewer launches than that. */
    overlaps_until_fault = 100;
    assert_null(probe_open(device, &shape, EXPONENT, &err));
    assert_int_equal(overlaps_until_fault, 0);
    assert_null(probe_open(device, &shape, EXPONENT, &err));
    assert_non_null(strstr(err.text, "has failed the stress test"));

    device->info = info;
    ring_close(open_ring());
}

/* Either sweep, run twice, finds its own points where the other's should be. */
static void a_sweep_does_not_go_on_with_old_points(void **state)
{
    const struct shape shape = parsed_shape();
    for (const char *const *order = (const char *const[]){"CC", "CRR", NULL}; *order; order++) {
        struct error err;
        struct sweeps *sweeps = sweeps_open(test_device(), &shape, EXPONENT, &err);
        assert_ok(sweeps, &err);
        struct batch x;
        assert_ok(sweeps_new_batch(sweeps, &x, 1, &err) == 0, &err);
        for (const char *step = *order; *step; step++) {
            const int rc = *step == 'C'
                               ? sweeps_columns(sweeps, COLUMNS_SQUARE, x, just(x), NO_SUM, &err)
                               : sweeps_carry(sweeps, x, false, NOTHING_MORE, &err);
            assert_ok(rc == 0, &err);
            assert_int_equal(sweeps_wait(sweeps, &(float){0}, &err), step[1] ? 0 : -1);
        }
        assert_non_null(strstr(err.text, "stalled"));
        sweeps_free_batch(sweeps, x);
        sweeps_close(sweeps);
    }
}

/* A transformed point is at most the sum of all the weighted words. The largest product is of such
 * a point and a sum of very many products of two, and the way back sums a column of those. */
static void the_largest_points_leave_the_stamp_free(void **state)
{
    const double terms = 16, column = 13, scale = fp64_field.scale_bits; /* all as logarithms */
    for (uint64_t length = 0; (length = ladder_next(&fp64_field, length));) {
        const double point = fp64_field.max_bits(length) + 2 + log2((double)length);
        assert_true(point < scale);
        assert_true(3 * point + terms + column < 2 * scale);
    }
}

int main(void)
{
    struct launcher *launcher = test_device()->opencl;
    real = *launcher;
    launcher->launch = noted_launch;
    launcher->build = rigged_build;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sweep_overlaps_only_in_place_on_what_the_last_stored),
        cmocka_unit_test(the_known_answer_needs_late_points_and_overlaps),
        cmocka_unit_test(a_card_that_fails_the_stress_test_gets_no_stamps),
        cmocka_unit_test(a_sweep_does_not_go_on_with_old_points),
        cmocka_unit_test(the_largest_points_leave_the_stamp_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
