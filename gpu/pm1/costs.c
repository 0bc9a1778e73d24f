#include "gpu/pm1/costs.h"

#include <limits.h>
#include <math.h>
#include <sys/param.h>

#include "base/clock.h"
#include "gpu/residue/convolution.h"

#define SAMPLE_SECONDS 0.02

/* GMP convolves by one product, which cannot be stopped and takes ten times the window's memory. */
#define GMP_ALLOCATION (4u << 20)

enum { ROUNDS = 4, SAMPLE_MAX = 64, SAMPLE_LENGTH = 64, RING_OWN_REGISTERS = 4 };

enum operation { SQUARE, MULTIPLY_BY, DIFFERENCE, PREPARE, CONVOLVE };

struct operands {
    struct ring *ring;
    struct residue *x;
    struct multiplicand *m, *n;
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

    bool transforms = ring_length(ring) > 0;
    costs->new_ring = transforms ? 0.5 : 0;
    costs->word_bits = transforms ? (double)guard->exponent / (double)ring_length(ring) : 0;
    costs->max_terms = UINT_MAX;
    costs->register_size = ring_register_size(ring);
    costs->memory = work_usable_memory(setup, ring);
    costs->largest_allocation = ring_largest_batch(ring) * costs->register_size;
    if (!transforms)
        costs->largest_allocation = GMP_ALLOCATION;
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
    return actual;
}

size_t costs_room(const struct costs *costs, size_t taken)
{
    size_t all = costs->memory / costs->register_size;
    taken += RING_OWN_REGISTERS;
    return all > taken ? all - taken : 1;
}
