#include "gpu/pm1/costs.h"

#include <math.h>

#include "base/clock.h"

#define SAMPLE_SECONDS 0.02
#define CPU_MEMORY (1ull << 30) /* a CPU device's memory is the host's */

enum { SAMPLE_MAX = 256, RING_OWN_REGISTERS = 4 };

enum operation { SQUARE, MULTIPLY_BY, DIFFERENCE, PREPARE };

struct operands {
    struct ring *ring;
    struct residue *x;
    struct multiplicand *m, *n;
};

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
    }
}

/* The first round is never the one that counts, as a kernel's first launch can be slow.
 * A failure sticks to the ring, so it can wait for the caller's last call. */
static double time_operation(const struct operands *o, enum operation operation, struct error *err)
{
    for (unsigned count = 1;; count *= 4) {
        double began = clock_seconds();
        for (unsigned i = 0; i < count; i++)
            perform(o, operation);
        ring_wait(o->ring, err);
        double seconds = clock_seconds() - began;
        if (count == SAMPLE_MAX || (count > 1 && seconds > SAMPLE_SECONDS))
            return fmax(seconds / count, 1e-9);
    }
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

static uint64_t usable_memory(const struct work_setup *setup)
{
    const struct device *device = setup->device;
    if (!device)
        return setup->settings.memory ? setup->settings.memory : CPU_MEMORY;

    /* The rest is for the driver, a display, and the ends of allocations. */
    uint64_t card = device->info.memory - device->info.memory / 12;
    uint64_t limit = setup->settings.memory ? setup->settings.memory
                     : device->info.is_gpu  ? card
                                            : CPU_MEMORY;
    return limit < card ? limit : card;
}

int costs_measure(struct costs *costs, struct ring *ring, const struct work_setup *setup,
                  struct error *err)
{
    struct operands o = {ring};
    int rc = -1;
    if ((o.x = residue_new(ring, err)) && (o.m = multiplicand_new(ring, err)) &&
        (o.n = multiplicand_new(ring, err)))
        rc = time_operations(costs, &o, err);
    residue_free(o.x);
    multiplicand_free(o.m);
    multiplicand_free(o.n);

    /* Timing a term would take a hundred registers. Whether memory or arithmetic is the limit, it
     * is about a fourteenth of a transform. */
    bool transforms = ring_length(ring) > 0;
    costs->term = transforms ? costs->prepare / 14 : costs->multiply_by;
    costs->new_ring = transforms ? 1 : 0;
    costs->growth = transforms ? 1.2 : 1;
    costs->register_size = ring_register_size(ring);
    costs->memory = usable_memory(setup);
    return rc;
}

size_t costs_room(const struct costs *costs, size_t taken)
{
    size_t all = costs->memory / costs->register_size;
    taken += RING_OWN_REGISTERS;
    return all > taken ? all - taken : 1;
}
