/* Convolutions: on GMP against plain sums, and on the device against GMP. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/convolution_kernel.h"
#include "gpu/residue/transform/plan.h"
#include "tests/support/numbers.h"
#include "tests/support/support.h"

enum { WORDS = 2048 };

/* A test may have less room and other radices than its device, and so reach every kind of plan. */
static struct {
    size_t points, memory, refusals;
    bool wide_radices, any_kernel, side_by_side;
} posing;

struct convolution_means __real_convolution_means(const struct device_info *,
                                                  const struct spectrum *, bool);
struct convolution_means __wrap_convolution_means(const struct device_info *device,
                                                  const struct spectrum *spectrum, bool extended)
{
    struct convolution_means means = __real_convolution_means(device, spectrum, extended);
    means.points = posing.points ? posing.points : means.points;
    means.can_overlap |= posing.side_by_side;
    means.wide_radices |= posing.wide_radices;
    return means;
}

size_t __real_convolution_round_up(const struct convolution_means *, size_t, bool);
size_t __wrap_convolution_round_up(const struct convolution_means *means, size_t least, bool any)
{
    return __real_convolution_round_up(means, least, any || posing.any_kernel);
}

/* The launcher's own, which a test may stand in front of. */
static __typeof__((struct launcher){0}.allocate) real_allocate;
static struct buffer *first_table;

/* Notes the first table, and has no room for more than `posing.memory` bytes. */
static struct buffer *allocate(struct launcher *launcher, size_t size, const void *data,
                               struct error *err)
{
    if (size > posing.memory) {
        posing.refusals++;
        error_set(err, ERROR_MEMORY, "no room");
        return NULL;
    }
    struct buffer *buffer = real_allocate(launcher, size, data, err);
    if (data && !first_table)
        first_table = buffer;
    return buffer;
}

static void limit_allocations(size_t memory)
{
    posing.memory = memory;
    first_table = NULL;
    real_allocate = test_device()->opencl->allocate;
    test_device()->opencl->allocate = allocate;
}

static int stop_posing(void **state)
{
    if (posing.memory)
        test_device()->opencl->allocate = real_allocate;
    posing = (__typeof__(posing)){0};
    return 0;
}

/* Coefficient i of problem j is entry i problems + j of its operand. All the problems share a,
 * which is held backwards. b is a ring buffer that starts at `oldest`, and gets the outputs. */
struct problem {
    size_t a, b, first, count, problems, oldest, cycle;
};

static struct sequence in_ring_buffer(struct batch x, struct problem size, size_t count)
{
    const size_t before_end = MIN(count, size.b - size.oldest), n = size.problems;
    struct sequence sequence = {0};
    sequence_add_stretch(
        &sequence, (struct stretch){batch_part(x, size.oldest * n, n), before_end, (ptrdiff_t)n});
    sequence_add_stretch(&sequence,
                         (struct stretch){batch_part(x, 0, n), count - before_end, (ptrdiff_t)n});
    return sequence;
}

static void run(struct batch a, struct batch b, struct problem size)
{
    convolve(&(struct convolution){.a = sequence_of(batch_spaced(a, a.count - 1, a.count, -1)),
                                   .b = in_ring_buffer(b, size, size.b),
                                   .out = in_ring_buffer(b, size, size.count),
                                   .first = size.first,
                                   .cycle = size.cycle});
}

/* Restores m, frees it, and gives its values. */
static struct numbers restored(struct batch m)
{
    struct error err;
    struct batch x;
    assert_ok(batch_new(&x, m.store->ring, m.count, &err) == 0, &err);
    batch_restore(x, m);
    const struct numbers values = numbers_new(m.count);
    assert_ok(batch_get(values.at, x, &err) == 0, &err);
    batch_free(&x);
    batch_free(&m);
    return values;
}

/* What all of b's registers hold afterwards. */
static struct numbers convolved(struct ring *ring, struct numbers a, struct numbers b,
                                struct problem size)
{
    struct batch left = numbers_as_multiplicands(ring, a);
    const struct batch right = numbers_as_multiplicands(ring, b);
    run(left, right, size);
    batch_free(&left);
    return restored(right);
}

static struct numbers summed(struct numbers a, struct numbers b, struct problem size, uint64_t p)
{
    const struct numbers sums = numbers_new(b.count);
    for (size_t at = 0; at < b.count; at++) {
        const size_t k = (at / size.problems + size.b - size.oldest) % size.b;
        if (k >= size.count)
            mpz_set(sums.at[at], b.at[at]);
        for (size_t i = 0; i < size.a && k < size.count; i++) {
            size_t j = size.first + k - i;
            if (size.cycle)
                j %= size.cycle;
            if (j < size.b)
                mpz_addmul(sums.at[at], a.at[size.a - 1 - i],
                           b.at[(size.oldest + j) % size.b * size.problems + at % size.problems]);
        }
        mersenne_reduce(sums.at[at], p);
    }
    return sums;
}

static bool are_equal(struct numbers x, struct numbers y)
{
    for (size_t i = 0; i < x.count; i++)
        if (mpz_cmp(x.at[i], y.at[i]) != 0)
            return false;
    return true;
}

static size_t below(size_t limit)
{
    static unsigned short seed[3] = {1, 2, 3};
    return (size_t)nrand48(seed) % limit;
}

static struct problem random_problem(size_t longest)
{
    struct problem size = {1 + below(longest), 1 + below(longest), .problems = 1 + below(3)};
    size_t degrees = size.a + size.b - 1;
    if (below(4) == 0) {
        for (size.cycle = 4; size.cycle < MAX(size.a, size.b);)
            size.cycle *= 2;
        degrees = MIN(degrees, size.cycle);
    }
    size.first = below(degrees);
    size.count = 1 + below(MIN(size.b, degrees - size.first));
    size.oldest = below(size.b);
    return size;
}

static struct ring *open_ring(struct device *device, uint64_t p, struct ring_options options)
{
    struct error err;
    struct ring *ring = ring_open(device, p, &options, &err);
    assert_ok(ring, &err);
    return ring;
}

static void gmp_gives_the_plain_sums(void **state)
{
    /* At 31, a product alone fits a limb, and a sum of more than four does not. */
    static const uint64_t exponents[] = {31, 127, 521};
    for (size_t i = 0; i < 300; i++) {
        const uint64_t p = exponents[i % COUNT_OF(exponents)];
        struct ring *ring = open_ring(NULL, p, (struct ring_options){0});
        const struct problem size = random_problem(i < 100 ? 5 : 60);
        const struct numbers a = numbers_random(size.a, p);
        const struct numbers b = numbers_random(size.b * size.problems, p);
        const struct numbers found = convolved(ring, a, b, size), sums = summed(a, b, size, p);
        assert_true(are_equal(found, sums));
        numbers_free(a), numbers_free(b), numbers_free(found), numbers_free(sums);
        ring_close(ring);
    }
}

static void a_symmetric_sequence_is_its_half_both_ways(void **state)
{
    enum { P = 89, HALF = 3 };
    struct ring *ring = open_ring(NULL, P, (struct ring_options){0});
    const struct numbers h = numbers_random(HALF, P), one = numbers_new(2 * HALF - 1);
    mpz_set_ui(one.at[0], 1);
    const struct batch m = numbers_as_multiplicands(ring, one);
    convolve(&(struct convolution){.a = sequence_symmetric(numbers_as_multiplicands(ring, h)),
                                   .b = sequence_of(batch_member(m, 0)),
                                   .out = sequence_of(m)});
    const struct numbers found = restored(m);
    for (int i = 1 - HALF; i < HALF; i++)
        assert_int_equal(mpz_cmp(found.at[HALF - 1 + i], h.at[abs(i)]), 0);
    numbers_free(h), numbers_free(one), numbers_free(found);
    ring_close(ring);
}

/* At the highest exponent for which the shape takes operands of that size. */
static struct ring *open_at_limit(const struct shape *shape, size_t shorter)
{
    const uint64_t length = shape_length(shape);
    const unsigned terms = convolution_terms(shorter);
    struct demand demand = {(uint64_t)(shape->field->max_bits(length) * (double)length),
                            .terms = terms};
    while (!ladder_serves(shape->field, length, demand))
        demand.exponent--;
    struct ring *ring = open_ring(
        test_device(), demand.exponent,
        (struct ring_options){
            .terms = terms, .batch = 16, .guarded = true, .shape = shape_name(shape).text});
    assert_int_equal(ring_length(ring), length);
    return ring;
}

static struct shape usual_shape(const struct field *field)
{
    struct shape shape;
    assert_true(plan_exact_length(&shape, &test_device()->info, field, WORDS));
    return shape;
}

static void assert_agrees_with_gmp(struct ring *ring, struct problem size)
{
    struct error err;
    struct ring *host = open_ring(NULL, ring->exponent, (struct ring_options){0});
    const struct numbers a = numbers_random(size.a, ring->exponent);
    const struct numbers b = numbers_random(size.b * size.problems, ring->exponent);
    const struct numbers found = convolved(ring, a, b, size), right = convolved(host, a, b, size);
    if (!are_equal(found, right))
        fail_msg("%s: %zu by %zu is wrong", ring_shape(ring), size.a, size.b);
    assert_int_equal(ring_wait(ring, &err), RING_SOUND);
    numbers_free(a), numbers_free(b), numbers_free(found), numbers_free(right);
    ring_close(host);
}

/* The outputs to which all of a contributes, which have the most round-off. */
static struct problem middle_product(size_t a, size_t b)
{
    return (struct problem){a, b, a - 1, b - a + 1, 1, b / 3};
}

static void each_field_agrees_with_gmp(void **state)
{
    for (size_t i = 0; i < FIELDS; i++) {
        const struct shape shape = usual_shape(fields[i]);
        struct ring *ring = open_at_limit(&shape, 60);
        for (size_t trial = 0; trial < 8; trial++)
            assert_agrees_with_gmp(ring, random_problem(2 + 2 * trial));
        assert_agrees_with_gmp(ring, middle_product(60, 90));
        ring_close(ring);
    }
}

static void several_passes_and_slices_agree_with_gmp(void **state)
{
    posing.points = 64;
    for (size_t i = 0; i < FIELDS; i++) {
        const struct shape shape = usual_shape(fields[i]);
        posing.side_by_side = i % 2 == 0;
        struct ring *ring = open_at_limit(&shape, 20);
        assert_agrees_with_gmp(ring, (struct problem){20, 20, 3, 20, 3, 5});
        assert_agrees_with_gmp(ring, middle_product(20, 180));
        ring_close(ring);
    }
}

static void slices_shrink_to_the_memory_that_is_left(void **state)
{
    posing.points = 64;
    const struct shape shape = usual_shape(&fp64_field);
    struct ring *ring = open_at_limit(&shape, 20);
    limit_allocations(20 * ring_register_size(ring));
    assert_agrees_with_gmp(ring, (struct problem){20, 20, 3, 20, 1, 5});
    assert_int_not_equal(posing.refusals, 0);
    ring_close(ring);
}

static void wide_radices_agree_with_gmp(void **state)
{
    posing.wide_radices = posing.any_kernel = true;
    const struct shape shape = usual_shape(&fp64_field);
    struct ring *ring = open_at_limit(&shape, 577);
    assert_agrees_with_gmp(ring, middle_product(33, 56));
    assert_agrees_with_gmp(ring, middle_product(577, 798));
    ring_close(ring);
}

/* Four stages, rounds and stamps; and outer passes, with an odd core in a finite field. */
static void other_layouts_agree_with_gmp(void **state)
{
    static const char *const names[] = {
        "FP64/6.4.2.4,20x1r3,0,1,0/4.3.2.4,12x1r2,0,1,0/1,2,0,0,1,0",
        "M61/2.2.1.8,4x1,0,0,0/16.2.1.7,20x1,0,0,0/2,4,0,0,0,0",
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct shape shape;
        assert_true(shape_parse(names[i], &shape));
        struct ring *ring = open_at_limit(&shape, 5);
        assert_agrees_with_gmp(ring, middle_product(5, 12));
        ring_close(ring);
    }
}

static void flip_a_bit_of(struct buffer *buffer, size_t size)
{
    struct error err;
    struct launcher *launcher = test_device()->opencl;
    unsigned char *bytes = memory_new(size, 1);
    assert_ok(launcher->read(launcher, bytes, buffer, size, &err) == 0, &err);
    bytes[below(size)] ^= (unsigned char)(1 << below(8));
    assert_ok(launcher->write(launcher, buffer, bytes, size, &err) == 0, &err);
    free(bytes);
}

static void flip_a_bit(struct batch x)
{
    flip_a_bit_of(x.store->buffer, x.count * ring_register_size(x.store->ring));
}

static void a_flipped_twiddle_is_caught(void **state)
{
    struct error err;
    const struct shape shape = usual_shape(&fp64_field);
    struct ring *ring = open_at_limit(&shape, 2);
    const struct numbers zeros = numbers_new(4);
    const struct batch m = numbers_as_multiplicands(ring, zeros);
    limit_allocations(SIZE_MAX);
    run(batch_part(m, 0, 2), m, middle_product(2, 4));
    flip_a_bit_of(first_table, 4 * fp64_field.point_size);
    assert_int_equal(ring_wait(ring, &err), RING_CORRUPT);
    numbers_free(zeros);
    ring_close(ring);
}

/* In either operand, or in an output. */
static void a_flipped_bit_is_caught_or_harmless(void **state)
{
    enum { TRIALS = 60 };
    const struct problem size = {3, 4, 1, 4, 1};
    for (size_t i = 0; i < FIELDS; i++) {
        const struct shape shape = usual_shape(fields[i]);
        struct ring *ring = open_at_limit(&shape, size.a);
        const struct numbers a = numbers_random(size.a, ring->exponent);
        const struct numbers b = numbers_random(size.b, ring->exponent);
        const struct numbers sums = summed(a, b, size, ring->exponent);
        unsigned caught = 0;
        for (unsigned trial = 0; trial < TRIALS; trial++) {
            struct error err;
            struct batch left = numbers_as_multiplicands(ring, a);
            const struct batch right = numbers_as_multiplicands(ring, b);
            if (trial % 3 < 2)
                flip_a_bit(trial % 3 ? left : right);
            run(left, right, size);
            if (trial % 3 == 2)
                flip_a_bit(right);
            const struct numbers found = restored(right);
            const int health = ring_wait(ring, &err);
            assert_true(health == RING_INEXACT || are_equal(found, sums));
            caught += health == RING_INEXACT;
            numbers_free(found);
            batch_free(&left);
        }
        assert_in_range(caught, TRIALS / 2, TRIALS);
        numbers_free(a), numbers_free(b), numbers_free(sums);
        ring_close(ring);
    }
}

static void assert_plan_is_sound(const struct convolution_means *means, size_t length)
{
    const struct convolution_plan plan = convolution_plan(means, length);
    assert_in_range(plan.pass_count, 1, MAX_PASSES);
    size_t product = CORE_RADIX;
    for (const struct pass *pass = plan.passes; pass < plan.passes + plan.pass_count; pass++) {
        assert_in_range(pass->stage_count, 0, PASS_STAGES);
        const bool is_alone = pass_points(pass) > means->points || pass->threads > means->threads;
        assert_in_range(pass_points(pass), 1, is_alone ? means->points_alone : means->points);
        assert_in_range(pass->threads, 2u << pass->abreast_bits, means->threads << is_alone);
        product *= pass->rows;
    }
    assert_int_equal(product, length);
}

/* From the least local memory and groups that OpenCL promises, in the widest field, to the most. */
static void every_length_has_a_plan_on_any_card(void **state)
{
    static const struct convolution_means cards[] = {
        {&integer_field, false, 1024, 64},  {&m31_field, false, 2048, 256},
        {&fp64_field, true, 3072, 256},     {&fp64_field, true, 7232, 256, 14528},
        {&integer_field, false, 7232, 256},
    };
    for (size_t i = 0; i < COUNT_OF(cards); i++)
        for (size_t least = 1, length = 0; least <= CONVOLUTION_MAX_LENGTH; least = length + 1) {
            length = convolution_round_up(&cards[i], least, true);
            assert_in_range(length, least, MAX(4, 2 * least));
            assert_plan_is_sound(&cards[i], length);
        }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gmp_gives_the_plain_sums),
        cmocka_unit_test(a_symmetric_sequence_is_its_half_both_ways),
        cmocka_unit_test(every_length_has_a_plan_on_any_card),
        cmocka_unit_test(each_field_agrees_with_gmp),
        cmocka_unit_test_teardown(several_passes_and_slices_agree_with_gmp, stop_posing),
        cmocka_unit_test_teardown(wide_radices_agree_with_gmp, stop_posing),
        cmocka_unit_test_teardown(slices_shrink_to_the_memory_that_is_left, stop_posing),
        cmocka_unit_test_teardown(a_flipped_twiddle_is_caught, stop_posing),
        cmocka_unit_test(other_layouts_agree_with_gmp),
        cmocka_unit_test(a_flipped_bit_is_caught_or_harmless),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
