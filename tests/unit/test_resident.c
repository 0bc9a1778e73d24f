/* The resident ring against GMP. Each design takes PoCL a while to build, so there are few. */
#include <string.h>

#include "base/memory.h"
#include "gpu/ecm/edwards.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/resident/engine.h"
#include "tests/support/numbers.h"
#include "tests/support/scripts.h"
#include "tests/support/support.h"

struct example {
    const char *design;
    uint64_t exponent;
};

/* Four stages with laps and an even count of classes; two with an odd count; and a real factor. */
static struct example FOUR_STAGES = {"FP64/5.3.2.3/3,64x1,0", 3701};
static struct example TWO_STAGES = {"FP64/9.1.1.4/6,32x1,0", 1277};
static struct example INTEGER = {"M61/4.2.1.3/5,32x1,0", 1259};

static struct launcher real;

static struct ring *open_example(const struct example *example, bool guarded)
{
    const struct ring_options options = {
        .batch = 100, .terms = 16, .shape = example->design, .guarded = guarded};
    struct error err;
    struct ring *ring = ring_open(test_device(), example->exponent, &options, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_shape(ring), example->design);
    return ring;
}

static int health_of(struct ring *ring)
{
    struct error err;
    const int health = ring_wait(ring, &err);
    assert_ok(health >= 0, &err);
    return health;
}

enum { REGISTERS = 120, MEMBERS = 20 };

static void operate_in_every_way(struct batch all, struct batch multiplicands)
{
    const struct batch x = batch_spaced(all, 39, MEMBERS, -2), y = batch_spaced(all, 0, MEMBERS, 2);
    const struct batch grid = batch_part(batch_grid(all, 40, 3, 2, 7, 7), 1, MEMBERS);
    const struct batch one = batch_member(all, 99), z = batch_part(all, 100, MEMBERS);
    batch_multiply(x, plus(x, grid), minus(y, one));
    batch_square(y, minus(x, y));
    batch_add(z, plus(z, y));
    batch_prepare(multiplicands, minus(z, x));
    batch_multiply_by(grid, minus(grid, y), just(multiplicands));
    batch_restore(y, multiplicands);
    batch_copy(batch_part(z, 0, 3), grid);
    batch_fill(batch_part(z, 3, 2), 12345);
}

static void multiply_polynomials(struct batch all, struct batch room)
{
    const struct batch a = batch_part(room, 0, 5), b = batch_part(room, 5, 9);
    batch_prepare(batch_part(room, 0, 14), just(all));
    convolve(&(struct convolution){sequence_of(a), sequence_of(b), sequence_of(a), .first = 4});
    batch_restore(batch_part(all, 110, 5), a);
}

static void operate_on_one(struct ring *ring, struct batch all, uint64_t exponent)
{
    struct error err;
    struct residue *x = residue_new(ring, &err);
    assert_ok(x, &err);
    batch_copy(batch_of(x), batch_member(all, 7));
    residue_square(x, x, 3);
    residue_square_triple(x, x);
    for (uint64_t bit = 0; bit < exponent; bit += 19)
        residue_square_minus_bit(x, x, bit);
    residue_square_minus_bit(x, x, exponent - 1);
    batch_copy(batch_member(all, 7), batch_of(x));
}

static struct numbers with_edge_cases(struct numbers numbers, uint64_t exponent)
{
    mersenne_number(numbers.at[0], exponent);
    mpz_sub_ui(numbers.at[2], numbers.at[0], 1);
    mpz_set_ui(numbers.at[39], 0);
    mpz_set(numbers.at[98], numbers.at[0]);
    return numbers;
}

static struct batch exercise(struct ring *ring, struct numbers numbers, uint64_t exponent)
{
    const struct batch all = numbers_as_residues(ring, numbers);
    const struct batch room = batch_part(numbers_as_residues(ring, numbers), 0, MEMBERS);
    operate_in_every_way(all, room);
    multiply_polynomials(all, room);
    operate_on_one(ring, all, exponent);
    return all;
}

static void plain_operations_agree_with_gmp(void **state)
{
    const struct example *example = *state;
    const uint64_t exponent = example->exponent;
    struct numbers numbers = with_edge_cases(numbers_random(REGISTERS, exponent), exponent);
    struct numbers expected = numbers_new(REGISTERS);
    struct error err;
    struct ring *host = ring_open(NULL, exponent, &(struct ring_options){0}, &err);
    assert_ok(batch_get(expected.at, exercise(host, numbers, exponent), &err) == 0, &err);
    ring_close(host);

    struct ring *ring = open_example(example, false);
    assert_batch_holds(exercise(ring, numbers, exponent), expected.at);
    assert_int_equal(health_of(ring), RING_SOUND);
    ring_close(ring);
    numbers_free(numbers);
    numbers_free(expected);
}

/* Counts the launches of routines, which alone have so many arguments. */
static unsigned routine_launches;
static int counted_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    routine_launches += launch->count >= 20;
    return real.launch(launcher, launch, err);
}

static int restore_launcher(void **state)
{
    *test_device()->opencl = real;
    return 0;
}

static void assert_kernel_is_right(const struct example *example, const struct script *script,
                                   size_t members, size_t calls)
{
    struct ring *ring = open_example(example, false);
    test_device()->opencl->launch = counted_launch;
    routine_launches = 0;
    assert_routine_is_right(ring, example->exponent, script, members, calls);
    assert_true(routine_launches >= 2); /* the rehearsal's, and these */
    ring_close(ring);
}

static void random_scripts_run_as_one_kernel(void **state)
{
    struct random_script made;
    for (unsigned seed = 1; seed <= 2; seed++) {
        random_script(&made, seed, 16);
        assert_kernel_is_right(seed == 1 ? &FOUR_STAGES : &TWO_STAGES, &made.script, 8, 30);
    }
    random_script(&made, 3, 16);
    memset(&made.script.formulas[2], 0, 2 * sizeof(struct formula));
    assert_kernel_is_right(&INTEGER, &made.script, 8, 30);
}

/* With so many groups at once, a thread has too few registers for the whole pool. */
static void part_of_the_pool_may_be_in_local_memory(void **state)
{
    const struct example crowded = {"FP64/9.1.1.4/2,32x12,0", 1277};
    struct design design;
    assert_true(design_parse(crowded.design, &design));
    assert_in_range(footprint_of(&test_device()->info, &design, USUAL_POOL).local_pool, 1, 3);
    assert_kernel_is_right(&crowded, edwards_script(false), 3, 20);
}

static void a_long_sequence_takes_several_launches(void **state)
{
    assert_kernel_is_right(&TWO_STAGES, edwards_script(false), 1, 10000);
    assert_true(routine_launches >= 3);
}

static void words_that_are_too_large_are_reported(void **state)
{
    const struct example *example = *state;
    struct ring *ring = open_example(example, false);
    struct numbers numbers = numbers_random(MEMBERS, example->exponent);
    struct batch x = numbers_as_residues(ring, numbers), m = numbers_as_residues(ring, numbers);
    for (int doubling = 0; doubling < 8; doubling++)
        batch_prepare(m, plus(m, m));
    batch_multiply(x, just(m), just(m));
    assert_int_equal(health_of(ring), RING_INEXACT);
    assert_int_equal(health_of(ring), RING_SOUND);
    ring_close(ring);
    numbers_free(numbers);
}

static void flip_bit(struct buffer *buffer, size_t bit)
{
    struct launcher *launcher = test_device()->opencl;
    unsigned char bytes[1 << 13];
    struct error err;
    assert_true(bit / 8 < sizeof bytes);
    assert_ok(launcher->read(launcher, bytes, buffer, bit / 8 + 1, &err) == 0, &err);
    bytes[bit / 8] ^= 1 << bit % 8;
    assert_ok(launcher->write(launcher, buffer, bytes, bit / 8 + 1, &err) == 0, &err);
}

/* No product follows the flip, so it is not spread by other values. */
static void a_flipped_bit_is_seen_or_harmless(void **state)
{
    const struct example *example = *state;
    struct ring *ring = open_example(example, true);
    struct numbers numbers = numbers_random(1, example->exponent), found = numbers_new(1);
    const struct batch x = numbers_as_residues(ring, numbers);
    struct error err;
    unsigned seen = 0;
    for (size_t bit = 0; bit < 8 * ring_register_size(ring); bit += bit < 128 ? 3 : 47) {
        batch_set(x, numbers.at);
        assert_int_equal(health_of(ring), RING_SOUND);
        flip_bit(x.store->buffer, bit);
        assert_ok(batch_get(found.at, x, &err) == 0, &err);
        if (health_of(ring) == RING_INEXACT)
            seen++;
        else
            assert_int_equal(mpz_cmp(found.at[0], numbers.at[0]), 0);
    }
    assert_true(seen > 0);
    ring_close(ring);
    numbers_free(numbers);
    numbers_free(found);
}

static void a_damaged_table_corrupts_the_ring(void **state)
{
    struct ring *ring = open_example(&TWO_STAGES, false);
    flip_bit(((struct engine *)ring)->constants, 12345);
    assert_int_equal(health_of(ring), RING_CORRUPT);
    ring_close(ring);
}

static int write_damaged(struct launcher *launcher, struct buffer *out, const void *in, size_t size,
                         struct error *err)
{
    launcher->write = real.write;
    const int rc = real.write(launcher, out, in, size, err);
    flip_bit(out, 3);
    return rc;
}

static int read_damaged(struct launcher *launcher, void *out, struct buffer *in, size_t size,
                        struct error *err)
{
    launcher->read = real.read;
    flip_bit(in, 3);
    return real.read(launcher, out, in, size, err);
}

static void a_guarded_ring_sees_damage_to_words_on_their_way(void **state)
{
    struct numbers numbers = numbers_random(1, TWO_STAGES.exponent);
    for (int outward = 0; outward < 2; outward++) {
        struct ring *ring = open_example(&FOUR_STAGES, true);
        if (!outward)
            test_device()->opencl->write = write_damaged;
        const struct batch x = numbers_as_residues(ring, numbers);
        if (outward)
            test_device()->opencl->read = read_damaged;
        struct error err;
        assert_ok(batch_get(numbers.at, x, &err) == 0, &err);
        assert_int_equal(health_of(ring), RING_CORRUPT);
        ring_close(ring);
    }
    numbers_free(numbers);
}

static struct buffer *allocate_damaged(struct launcher *launcher, size_t size, const void *data,
                                       struct error *err)
{
    unsigned char bytes[1 << 14];
    assert_true(data && size <= sizeof bytes);
    memcpy(bytes, data, size);
    bytes[size / 2 - 1] ^= 0x40;
    launcher->allocate = real.allocate;
    return real.allocate(launcher, size, bytes, err);
}

static void a_damaged_call_corrupts_the_ring(void **state)
{
    struct ring *ring = open_example(&TWO_STAGES, false);
    struct error err;
    struct routine *routine = routine_open(ring, edwards_script(false), &err);
    assert_ok(routine, &err);
    struct batch all, batches[SCRIPT_VARIABLES];
    assert_ok(batch_new(&all, ring, SCRIPT_VARIABLES, &err) == 0, &err);
    for (size_t v = 0; v < SCRIPT_VARIABLES; v++)
        batches[v] = batch_member(all, v);
    test_device()->opencl->allocate = allocate_damaged;
    routine_run(routine, batches, 1, (struct call[]){{1}, {1}, {0}, {1}}, 4);
    assert_int_equal(health_of(ring), RING_CORRUPT);
    routine_close(routine);
    ring_close(ring);
}

static void a_ring_that_gives_a_wrong_answer_is_not_used(void **state)
{
    const struct ring_options options = {.batch = 100, .shape = TWO_STAGES.design};
    test_device()->opencl->allocate = allocate_damaged;
    struct error err;
    struct ring *ring = ring_open(test_device(), TWO_STAGES.exponent, &options, &err);
    assert_ok(ring, &err);
    assert_string_equal(ring_field(ring), "GMP");
    ring_close(ring);
}

static int launch_no_routine(struct launcher *launcher, const struct launch *launch,
                             struct error *err)
{
    return launch->count >= 20 ? 0 : real.launch(launcher, launch, err);
}

static void a_routine_that_gives_a_wrong_answer_is_run_step_by_step(void **state)
{
    struct ring *ring = open_example(&TWO_STAGES, false);
    test_device()->opencl->launch = launch_no_routine;
    assert_routine_is_right(ring, TWO_STAGES.exponent, edwards_script(false), 8, 12);
    ring_close(ring);
}

static void a_script_of_too_many_terms_is_refused(void **state)
{
    struct error err;
    const struct ring_options options = {.batch = 100, .shape = TWO_STAGES.design};
    struct ring *ring = ring_open(test_device(), TWO_STAGES.exponent, &options, &err);
    assert_ok(ring, &err);
    assert_null(routine_open(ring, edwards_script(false), &err));
    assert_non_null(strstr(err.text, "terms"));
    ring_close(ring);
}

#define FAULTY(test) cmocka_unit_test_teardown(test, restore_launcher)

int main(void)
{
    real = *test_device()->opencl;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(plain_operations_agree_with_gmp, &FOUR_STAGES),
        cmocka_unit_test_prestate(plain_operations_agree_with_gmp, &TWO_STAGES),
        cmocka_unit_test_prestate(plain_operations_agree_with_gmp, &INTEGER),
        cmocka_unit_test_prestate(words_that_are_too_large_are_reported, &FOUR_STAGES),
        cmocka_unit_test_prestate(words_that_are_too_large_are_reported, &INTEGER),
        cmocka_unit_test_prestate(a_flipped_bit_is_seen_or_harmless, &FOUR_STAGES),
        cmocka_unit_test_prestate(a_flipped_bit_is_seen_or_harmless, &INTEGER),
        cmocka_unit_test(a_damaged_table_corrupts_the_ring),
        FAULTY(a_guarded_ring_sees_damage_to_words_on_their_way),
        cmocka_unit_test(a_script_of_too_many_terms_is_refused),
        FAULTY(random_scripts_run_as_one_kernel),
        FAULTY(part_of_the_pool_may_be_in_local_memory),
        FAULTY(a_long_sequence_takes_several_launches),
        FAULTY(a_damaged_call_corrupts_the_ring),
        FAULTY(a_ring_that_gives_a_wrong_answer_is_not_used),
        FAULTY(a_routine_that_gives_a_wrong_answer_is_run_step_by_step),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
