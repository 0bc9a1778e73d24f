/* A guarded ring finds a flipped bit in each of its buffers, unless the bit makes no difference. */
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/device/launcher.h"
#include "gpu/residue/residue.h"
#include "tests/support/support.h"

enum { EXPONENT = 21701, MAX_BUFFERS = 32, FLIPS_A_BUFFER = 3 };

static struct launcher real;
static gmp_randstate_t seeded;

static struct allocation {
    struct buffer *buffer;
    size_t size;
} live[MAX_BUFFERS];
static size_t live_count;

/* The next fault: in which live buffer, and before which launch from now. */
static size_t victim;
static unsigned launches, fault_at;

static struct buffer *noted_allocate(struct launcher *launcher, size_t size, const void *data,
                                     struct error *err)
{
    assert_true(live_count < MAX_BUFFERS);
    live[live_count] = (struct allocation){real.allocate(launcher, size, data, err), size};
    return live[live_count++].buffer;
}

static void noted_release(struct launcher *launcher, struct buffer *buffer)
{
    for (size_t i = 0; i < live_count; i++)
        if (live[i].buffer == buffer)
            live[i] = live[--live_count];
    real.release(launcher, buffer);
}

static void flip_bit(struct allocation in, unsigned long bit)
{
    struct launcher *launcher = test_device()->opencl;
    struct error err;
    unsigned char *bytes = memory_new(in.size, 1);
    assert_ok(real.read(launcher, bytes, in.buffer, in.size, &err) == 0, &err);
    bytes[bit / 8] ^= 1 << bit % 8;
    assert_ok(real.write(launcher, in.buffer, bytes, in.size, &err) == 0, &err);
    free(bytes);
}

static int faulty_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    if (++launches == fault_at)
        flip_bit(live[victim], gmp_urandomm_ui(seeded, 8 * live[victim].size));
    return real.launch(launcher, launch, err);
}

/* Returns whether the ring saw nothing amiss in the making of `result`. */
static bool compute(mpz_t result, const char *shape, bool guarded, unsigned fault)
{
    struct error err;
    fault_at = 0;
    const struct ring_options options = {.guarded = guarded, .shape = shape};
    struct ring *ring = ring_open(test_device(), EXPONENT, &options, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_shape(ring), shape);
    struct residue *x = residue_new(ring, &err), *y = residue_new(ring, &err);
    struct multiplicand *m = multiplicand_new(ring, &err);
    launches = 0;
    fault_at = fault;
    victim %= live_count;

    mpz_ui_pow_ui(result, 3, EXPONENT / 2);
    residue_set(x, result);
    residue_square(y, x, 2);
    multiplicand_set(m, y);
    residue_square_minus_bit(x, x, 1);
    residue_multiply_by(x, x, m);
    residue_subtract(x, x, y);
    residue_copy(y, x);
    const bool sound = residue_get(result, y, &err) == 0 && ring_wait(ring, &err) == RING_SOUND;
    ring_close(ring);
    return sound;
}

/* Returns how many of the faults gave a wrong result that went unseen. */
static unsigned count_misses(const char *shape, bool guarded)
{
    mpz_t right, result;
    mpz_inits(right, result, NULL);
    assert_true(compute(right, shape, guarded, 0));
    const unsigned all_launches = launches;

    unsigned misses = 0;
    for (size_t i = 0; i < 16 * FLIPS_A_BUFFER; i++) {
        victim = i;
        const unsigned fault = 1 + (unsigned)gmp_urandomm_ui(seeded, all_launches);
        if (compute(result, shape, guarded, fault) && mpz_cmp(result, right) != 0)
            misses++;
    }
    mpz_clears(right, result, NULL);
    return misses;
}

static const char *const shapes[] = {
    "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,0,0,0,0",
    "M61/2.2.1.4,4x1,0,0,0/2.4.1.4,8x1,0,0,0/1,1,0,0,0,0",
    "M61+FP32/2.2.1.4,4x1,0,0,0/2.2.1.4,4x1,0,0,0/2,2,0,0,0,0",
};

static void no_flipped_bit_gives_a_wrong_result_unseen(void **state)
{
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        assert_int_equal(count_misses(shapes[i], true), 0);
}

static void the_same_faults_do_in_a_ring_that_is_not_guarded(void **state)
{
    unsigned misses = 0;
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        misses += count_misses(shapes[i], false);
    assert_true(misses > 0);
}

/* The sign of a row's rounder negates a word both on its way out and on its way in. */
static void a_table_that_spoils_only_transfers_is_found_in_any_ring(void **state)
{
    enum { ROW_WEIGHTS = 3, SIGN_OF_A_ROUNDER = 551 * 8 + 7 };
    struct error err;
    fault_at = 0;
    struct ring *ring =
        ring_open(test_device(), EXPONENT, &(struct ring_options){.shape = shapes[0]}, &err);
    assert_ok(ring, &err);
    struct residue *x = residue_new(ring, &err);
    mpz_t right, read;
    mpz_inits(right, read, NULL);
    mpz_urandomb(right, seeded, EXPONENT - 1);
    residue_set(x, right);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);

    flip_bit(live[ROW_WEIGHTS], SIGN_OF_A_ROUNDER);
    assert_ok(residue_get(read, x, &err) == 0, &err);
    assert_int_not_equal(mpz_cmp(read, right), 0);
    residue_set(x, read);
    assert_int_equal(ring_wait(ring, &err), RING_CORRUPT);
    mpz_clears(right, read, NULL);
    ring_close(ring);
}

int main(void)
{
    gmp_randinit_default(seeded);
    struct launcher *launcher = test_device()->opencl;
    real = *launcher;
    launcher->allocate = noted_allocate;
    launcher->release = noted_release;
    launcher->launch = faulty_launch;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_flipped_bit_gives_a_wrong_result_unseen),
        cmocka_unit_test(a_table_that_spoils_only_transfers_is_found_in_any_ring),
        cmocka_unit_test(the_same_faults_do_in_a_ring_that_is_not_guarded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
