#include "gpu/pm1/costs.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "gpu/residue/convolution.h"

#define SAMPLE_SECONDS 0.02

/* GMP convolves by one product, which cannot be stopped and takes ten times the window's memory. */
#define GMP_ALLOCATION (4u << 20)

/* GMP takes a few seconds over so long a range, as a device does to build its kernels. */
#define WORTH_A_DEVICE 1000000000

enum { B2_FOR_EACH_B1 = 1000, MOST_MEMBERS = 1 << 13 };
enum { ROUNDS = 4, SAMPLE_MAX = 64, SAMPLE_LENGTH = 64, RING_OWN_REGISTERS = 4 };

enum operation { SQUARE, MULTIPLY_BY, DIFFERENCE, PREPARE, MULTIPLY_BATCH, CONVOLVE };

struct operands {
    struct ring *ring;
    struct residue *x;
    struct multiplicand *m, *n;
    struct batch batch;
};

static void convolve_sample(const struct operands *o)
{
    const struct batch inputs = batch_spaced(batch_of_multiplicand(o->n), 0, SAMPLE_LENGTH, 0);
    convolve(&(struct convolution){.a = sequence_of(batch_part(inputs, 0, SAMPLE_LENGTH / 2)),
                                   .b = sequence_of(inputs),
                                   .out = sequence_of(batch_of_multiplicand(o->m)),
                                   .first = SAMPLE_LENGTH / 2});
}

static void perform(const struct operands *o, enum operation operation)
{
    switch (operation) {
    case SQUARE:
        residue_square_triple(o->x, o->x);
        break;
    case MULTIPLY_BY:
        residue_multiply_by(o->x, o->x, o->m);
        break;
    case DIFFERENCE:
        residue_multiply_by_difference(o->x, o->x, o->m, o->n);
        break;
    case PREPARE:
        multiplicand_set(o->m, o->x);
        break;
    case MULTIPLY_BATCH:
        batch_multiply_by(o->batch, just(o->batch), just(batch_of_multiplicand(o->m)));
        break;
    case CONVOLVE:
        convolve_sample(o);
        break;
    }
}

/* A failure sticks to the ring, so it can wait for the caller's last call. */
static double time_round(const struct operands *o, enum operation operation, unsigned count,
                         struct error *err)
{
    double began = clock_seconds();
    for (unsigned i = 0; i < count; i++)
        perform(o, operation);
    ring_wait(o->ring, err);
    return fmax(clock_seconds() - began, 1e-9) / count;
}

/* The best of several rounds: one can be held up by a kernel's first launch, or by the tuner. */
static double time_operation(const struct operands *o, enum operation operation, struct error *err)
{
    double each = INFINITY;
    for (int round = 0; round < ROUNDS; round++) {
        unsigned count = (unsigned)fmin(1 + SAMPLE_SECONDS / each, SAMPLE_MAX);
        each = fmin(each, time_round(o, operation, count, err));
    }
    return each;
}

/* To time a batch would take another ring, and its kernels. One that fills the device takes about
 * four times as long as a single register that leaves it nearly idle. */
static void estimate_batch(struct costs *costs, const struct ring *ring)
{
    costs->full_batch = ring_ideal_batch(ring);
    costs->alone = 1;
    costs->in_batch = 4.0 / (3 + (double)costs->full_batch);
}

/* A device's goes with its squarings. GMP's is far slower than that. */
static void time_convolution(struct costs *costs, const struct operands *o, struct error *err)
{
    costs->convolution = costs->square * costs->in_batch;
    if (ring_length(o->ring) == 0)
        costs->convolution = time_operation(o, CONVOLVE, err) / convolution_cost(SAMPLE_LENGTH);
}

static int time_operations(struct costs *costs, const struct operands *o, struct error *err)
{
    /* Operands of full size: GMP is quicker on small ones. */
    residue_set_ui(o->x, 3);
    residue_square(o->x, o->x, 32);
    multiplicand_set(o->n, o->x);
    ring_wait(o->ring, err);
    costs->square = time_operation(o, SQUARE, err);
    costs->prepare = time_operation(o, PREPARE, err);
    costs->multiply_by = time_operation(o, MULTIPLY_BY, err);
    costs->difference = time_operation(o, DIFFERENCE, err);
    estimate_batch(costs, o->ring);
    time_convolution(costs, o, err);

    mpz_t value;
    mpz_init(value);
    double began = clock_seconds();
    int rc = residue_get(value, o->x, err);
    costs->read = clock_seconds() - began;
    mpz_clear(value);
    return rc;
}

static void describe_ring(struct costs *costs, const struct ring *ring,
                          const struct work_setup *setup)
{
    costs->max_terms = UINT_MAX;
    costs->memory = work_usable_memory(setup, ring);
    costs->register_size = ring_register_size(ring);
    if (ring_length(ring) == 0) {
        costs->new_ring = 0;
        costs->word_bits = 0;
        costs->largest_allocation = GMP_ALLOCATION;
    } else {
        costs->new_ring = 0.5;
        costs->word_bits = (double)setup->line.exponent / (double)ring_length(ring);
        costs->largest_allocation = ring_largest_batch(ring) * costs->register_size;
    }
}

/* Takes the ring's costs for batches, unless it fails or GMP is quicker. */
static void time_batches(struct costs *costs, struct ring *ring, const struct work_setup *setup)
{
    struct error ignored;
    struct operands o = {.ring = ring, .m = multiplicand_new(ring, &ignored)};
    const size_t members = ring_full_batch(ring);
    if (!o.m || batch_new(&o.batch, ring, members, &ignored) < 0)
        return;
    const double each = time_operation(&o, MULTIPLY_BATCH, &ignored) / (double)members;
    o.batch = batch_member(o.batch, 0);
    const double alone = time_operation(&o, MULTIPLY_BATCH, &ignored);

    /* A value is about five multiplications and a convolution_cost of 4. */
    const double by_gmp = 5 * costs->multiply_by + 4 * costs->convolution;
    if (ring_wait(ring, &ignored) < 0 || 9 * each > by_gmp)
        return;
    costs->full_batch = members;
    costs->in_batch = each / costs->multiply_by;
    costs->alone = alone / costs->multiply_by;
    costs->convolution = each;
    describe_ring(costs, ring, setup);
}

/* A residue that is too small for a device can still go there in batches. */
static void try_device_for_batches(struct costs *costs, const struct guard *guard,
                                   const struct work_setup *setup)
{
    const struct workline *line = &setup->line;
    const uint64_t b2 = line->b2 ? line->b2 : B2_FOR_EACH_B1 * line->b1;
    if (b2 < MAX(line->b1, line->b2_start) + WORTH_A_DEVICE)
        return;
    const struct ring_options options = {
        .transform = guard->options.transform, .batch = MOST_MEMBERS, .guarded = true};
    struct error ignored;
    struct ring *ring = ring_open(guard->device, guard->exponent, &options, &ignored);
    if (ring && ring_length(ring) > 0)
        time_batches(costs, ring, setup);
    ring_close(ring);
}

int costs_measure(struct costs *costs, struct guard *guard, const struct work_setup *setup,
                  struct error *err)
{
    struct ring *ring = guard->ring;
    struct operands o = {.ring = ring};
    o.x = residue_new(ring, err);
    o.m = multiplicand_new(ring, err);
    o.n = multiplicand_new(ring, err);
    int rc = -1;
    if (o.x && o.m && o.n)
        rc = time_operations(costs, &o, err);
    residue_free(o.x);
    multiplicand_free(o.m);
    multiplicand_free(o.n);

    describe_ring(costs, ring, setup);
    if (rc == 0 && ring_length(ring) == 0)
        try_device_for_batches(costs, guard, setup);
    return rc;
}

/* Times go with the size of a register. */
static struct costs resized(const struct costs *costs, uint64_t register_size)
{
    const double growth = (double)register_size / (double)costs->register_size;
    struct costs grown = *costs;
    grown.square *= growth;
    grown.multiply_by *= growth;
    grown.difference *= growth;
    grown.prepare *= growth;
    grown.read *= growth;
    grown.convolution *= growth;
    grown.register_size = register_size;
    grown.word_bits = 0;
    return grown;
}

/* A sum of n random products is sqrt(n) times as large as one, and a word makes up half of one. */
struct costs costs_with_sums(const struct costs *costs, unsigned terms)
{
    if (costs->word_bits == 0)
        return *costs;
    const double bits_left = fmax(costs->word_bits - log2(terms) / 4, 1);
    return resized(costs, (uint64_t)((double)costs->register_size * costs->word_bits / bits_left));
}

struct costs costs_on_ring(const struct costs *costs, const struct ring *ring, unsigned terms)
{
    struct costs actual = resized(costs, MAX(ring_register_size(ring), costs->register_size));
    actual.largest_allocation =
        MIN(costs->largest_allocation, ring_largest_batch(ring) * actual.register_size);
    actual.max_terms = MIN(costs->max_terms, terms);
    actual.full_batch = ring_full_batch(ring);
    if (ring_length(ring) == 0 && costs->word_bits > 0) /* the device's ring has failed to open */
        actual.largest_allocation = GMP_ALLOCATION;
    return actual;
}

size_t costs_room(const struct costs *costs, size_t taken)
{
    size_t all = costs->memory / costs->register_size;
    taken += RING_OWN_REGISTERS;
    return all > taken ? all - taken : 1;
}
