#include "gpu/pm1/costs.h"

#include <math.h>
#include <sys/param.h>

#include "base/clock.h"

#define SAMPLE_SECONDS 0.02
#define HOST_MEMORY (1ull << 30) /* the default where the device's memory is the host's */

enum { ROUNDS = 4, SAMPLE_MAX = 64, SAMPLE_TERMS = 48, RING_OWN_REGISTERS = 4 };

enum operation { SQUARE, MULTIPLY_BY, DIFFERENCE, PREPARE, CORRELATE };

struct operands {
    struct ring *ring;
    struct residue *x;
    struct multiplicand *m, *n;
};

static void perform(const struct operands *o, enum operation operation)
{
    struct multiplicand *inputs[SAMPLE_TERMS];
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
    case CORRELATE:
        for (size_t i = 0; i < SAMPLE_TERMS; i++)
            inputs[i] = o->n;
        multiplicand_correlate(&o->m, 1, inputs, SAMPLE_TERMS, inputs);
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

    mpz_t value;
    mpz_init(value);
    double began = clock_seconds();
    int rc = residue_get(value, o->x, err);
    costs->read = clock_seconds() - began;
    mpz_clear(value);
    return rc;
}

/* A transform takes as long over one sum as over a batch. With all inputs the same, that times the
 * arithmetic alone; real ones also move an eighteenth of what a multiplicand_set does. */
static double time_term(const struct costs *costs, const struct operands *o, struct error *err)
{
    if (ring_length(o->ring) == 0)
        return costs->multiply_by;
    double each = time_operation(o, CORRELATE, err) / (SAMPLE_TERMS * CORRELATE_BATCH);
    if (ring_wait(o->ring, err) < 0)
        return INFINITY;
    return fmax(each, costs->prepare / 18);
}

static uint64_t usable_memory(const struct device *device, uint64_t limit)
{
    if (!limit && (!device || device->info.shares_memory))
        limit = HOST_MEMORY;
    if (!device)
        return limit;

    /* The rest is for the driver, a display, and the ends of allocations. */
    uint64_t most = device->info.memory - device->info.memory / 12;
    return limit ? MIN(limit, most) : most;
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
    if (rc == 0)
        costs->term = time_term(costs, &o, err);
    residue_free(o.x);
    multiplicand_free(o.m);
    multiplicand_free(o.n);

    bool transforms = ring_length(ring) > 0;
    costs->new_ring = transforms ? 0.5 : 0;
    costs->growth = transforms ? 1.15 : 1;
    costs->register_size = ring_register_size(ring);
    costs->memory = usable_memory(transforms ? setup->device : NULL, setup->settings.memory);

    /* P-1 can do without sums, but not with a ring that has failed over them. */
    if (costs->term == INFINITY)
        guard_close(guard);
    return rc;
}

size_t costs_room(const struct costs *costs, size_t taken)
{
    size_t all = costs->memory / costs->register_size;
    taken += RING_OWN_REGISTERS;
    return all > taken ? all - taken : 1;
}
