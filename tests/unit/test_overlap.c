/* Sweeps that mark their points: which launches may overlap, and what a sweep makes of old points.
 * PoCL runs one launch at a time, so tests/gpu/check_lengths.c covers the overlapping itself. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/residue/transform/sweeps.h"
#include "tests/support/support.h"

enum { EXPONENT = 21701 };
#define SHAPE "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,1,0"

static struct launcher real;
static char launches[64]; /* an O for each that may overlap the one before, and else a dot */

static int noted_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    const size_t count = strlen(launches);
    if (count + 1 < sizeof launches)
        launches[count] = launch->overlaps ? 'O' : '.';
    return real.launch(launcher, launch, err);
}

static struct kernel *impatient_build(struct launcher *launcher, const char *source,
                                      const char *name, unsigned registers, struct error *err)
{
    char *changed = memory_printf("%s", source), *spins = strstr(changed, "SPINS 2000000000");
    if (spins && strstr(source, "#define CARRY_BITS") == NULL)
        memset(spins + strlen("SPINS 2"), ' ', strlen("000000000"));
    struct kernel *kernel = real.build(launcher, changed, name, registers, err);
    free(changed);
    return kernel;
}

static void assert_launched(const char *expected)
{
    assert_string_equal(launches, expected);
    memset(launches, 0, sizeof launches);
}

static struct ring *open_ring(uint64_t exponent)
{
    struct error err;
    struct ring *ring =
        ring_open(test_device(), exponent, &(struct ring_options){.shape = SHAPE}, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_shape(ring), SHAPE);
    return ring;
}

static void only_sweeps_of_one_buffer_in_place_overlap(void **state)
{
    struct error err;
    struct ring *ring = open_ring(EXPONENT);
    struct residue *x = residue_new(ring, &err), *y = residue_new(ring, &err);
    struct multiplicand *m = multiplicand_new(ring, &err);
    residue_set_ui(x, 3);
    memset(launches, 0, sizeof launches);

    residue_square(x, x, 2);
    assert_launched(".OOO");
    residue_square_triple(x, x);
    assert_launched("OO");
    residue_square(y, x, 2);
    assert_launched("..OO");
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

static void a_sweep_does_not_go_on_with_old_points(void **state)
{
    struct error err;
    struct shape shape;
    float round_off = 0;
    assert_true(shape_parse(SHAPE, &shape));
    struct sweeps *sweeps = sweeps_open(test_device(), &shape, EXPONENT, &err);
    assert_ok(sweeps, &err);
    struct buffer *x = sweeps_new_buffer(sweeps, &err);
    for (int again = 0; again < 2; again++) {
        assert_ok(sweeps_columns(sweeps, COLUMNS_SQUARE, x, x, NULL, NULL, &err) == 0, &err);
        assert_int_equal(sweeps_wait(sweeps, &round_off, &err), -again);
    }
    assert_non_null(strstr(err.text, "stalled"));
    sweeps_release(sweeps, x);
    sweeps_close(sweeps);
}

/* Every digit near its largest makes the largest points. Had one reached the mark, a sweep would
 * stall. */
static void the_largest_points_leave_the_mark_free(void **state)
{
    const uint64_t length = 1024, bits = (uint64_t)fp64_field.max_bits(length);
    struct error err;
    struct ring *ring = open_ring(length * bits + 1);
    mpz_t value;
    mpz_init(value);
    for (uint64_t word = 0; word < length; word++) {
        mpz_mul_2exp(value, value, bits);
        mpz_add_ui(value, value, (1u << (bits - 1)) - 1);
    }
    mpz_mul_2exp(value, value, 1);
    struct residue *x = residue_new(ring, &err);
    residue_set(x, value);
    residue_square(x, x, 3);
    assert_ok(ring_wait(ring, &err) >= 0, &err);
    mpz_clear(value);
    ring_close(ring);
}

int main(void)
{
    struct launcher *launcher = test_device()->opencl;
    real = *launcher;
    launcher->launch = noted_launch;
    launcher->build = impatient_build;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_sweeps_of_one_buffer_in_place_overlap),
        cmocka_unit_test(a_sweep_does_not_go_on_with_old_points),
        cmocka_unit_test(the_largest_points_leave_the_mark_free),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
