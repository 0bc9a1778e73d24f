/* What all backends share: the bookkeeping of registers, and the operations made of others. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"

struct ring *ring_open(struct device *device, uint64_t exponent, const struct ring_options *options,
                       struct error *err)
{
    if (exponent < 2 || exponent > RING_MAX_EXPONENT) {
        error_set(err, ERROR_INPUT, "exponent %" PRIu64 " is outside 2 to %u", exponent,
                  RING_MAX_EXPONENT);
        return NULL;
    }
    struct ring *ring = NULL;
    if (device && exponent >= MIN_DEVICE_EXPONENT)
        ring = transform_ring_open(device, exponent, options, err);
    else
        ring = host_ring_open(exponent, options->guarded);
    if (!ring)
        return NULL;
    ring->scratch = multiplicand_new(ring, err);
    if (!ring->scratch) {
        ring_close(ring);
        return NULL;
    }
    return ring;
}

void ring_close(struct ring *ring)
{
    if (!ring)
        return;
    for (struct residue *x = LIST_FIRST(&ring->registers), *next; x; x = next) {
        next = LIST_NEXT(x, link);
        residue_free(x);
    }
    ring->backend->close(ring);
}

uint64_t ring_length(const struct ring *ring)
{
    return ring->length;
}

uint64_t ring_register_size(const struct ring *ring)
{
    return ring->register_size;
}

const char *ring_describe(const struct ring *ring)
{
    return ring->description;
}

const char *ring_field(const struct ring *ring)
{
    return ring->field;
}

const char *ring_shape(const struct ring *ring)
{
    return ring->shape;
}

double ring_round_off(const struct ring *ring)
{
    return ring->round_off;
}

bool ring_was_tuning(const struct ring *ring)
{
    return ring->was_tuning;
}

static int report(const struct ring *ring, struct error *err)
{
    if (!ring->failed)
        return 0;
    *err = ring->failure;
    return -1;
}

int ring_wait(struct ring *ring, struct error *err)
{
    enum ring_health health = ring->backend->wait(ring);
    return report(ring, err) < 0 ? -1 : (int)health;
}

struct multiplicand *multiplicand_new(struct ring *ring, struct error *err)
{
    struct multiplicand *m = memory_new(1, sizeof *m);
    m->storage = (struct residue){.ring = ring, .is_multiplicand = true};
    if (report(ring, err) < 0 || ring->backend->allocate(&m->storage, err) < 0) {
        free(m);
        return NULL;
    }
    LIST_INSERT_HEAD(&ring->registers, &m->storage, link);
    return m;
}

struct residue *residue_new(struct ring *ring, struct error *err)
{
    struct multiplicand *m = multiplicand_new(ring, err);
    if (!m)
        return NULL;
    m->storage.is_multiplicand = false;
    return &m->storage;
}

void residue_free(struct residue *x)
{
    if (!x)
        return;
    LIST_REMOVE(x, link);
    x->ring->backend->release(x);
    free(x);
}

void multiplicand_free(struct multiplicand *m)
{
    residue_free(m ? &m->storage : NULL);
}

void residue_set(struct residue *x, const mpz_t value)
{
    x->ring->backend->set(x, value);
}

void residue_set_ui(struct residue *x, unsigned long value)
{
    mpz_t number;
    mpz_init_set_ui(number, value);
    residue_set(x, number);
    mpz_clear(number);
}

int residue_get(mpz_t value, const struct residue *x, struct error *err)
{
    x->ring->backend->get(value, x);
    return report(x->ring, err);
}

int residue_equal(const struct residue *a, const struct residue *b, struct error *err)
{
    struct residue *difference = &a->ring->scratch->storage;
    residue_subtract(difference, a, b);
    mpz_t value;
    mpz_init(value);
    int rc = residue_get(value, difference, err);
    if (rc == 0)
        rc = mpz_sgn(value) == 0;
    mpz_clear(value);
    return rc;
}

void residue_copy(struct residue *x, const struct residue *a)
{
    if (x != a)
        x->ring->backend->copy(x, a);
}

void residue_square(struct residue *x, const struct residue *a, uint64_t n)
{
    x->ring->backend->square(x, a, n, NOTHING_MORE);
}

void residue_square_triple(struct residue *x, const struct residue *a)
{
    x->ring->backend->square(x, a, 1, (struct epilogue){.factor = 3});
}

void residue_square_minus_bit(struct residue *x, const struct residue *a, uint64_t bit)
{
    x->ring->backend->square(x, a, 1,
                             (struct epilogue){.factor = 1, .subtracts = true, .bit = bit});
}

void residue_multiply(struct residue *x, const struct residue *a, const struct residue *b)
{
    multiplicand_set(x->ring->scratch, b);
    residue_multiply_by(x, a, x->ring->scratch);
}

void residue_subtract(struct residue *x, const struct residue *a, const struct residue *b)
{
    x->ring->backend->subtract(x, a, b);
}

void multiplicand_set(struct multiplicand *m, const struct residue *a)
{
    a->ring->backend->prepare(&m->storage, a);
}

void residue_multiply_by(struct residue *x, const struct residue *a, const struct multiplicand *m)
{
    x->ring->backend->multiply(x, a, &m->storage, NULL);
}

void residue_multiply_by_difference(struct residue *x, const struct residue *a,
                                    const struct multiplicand *m, const struct multiplicand *n)
{
    x->ring->backend->multiply(x, a, &m->storage, &n->storage);
}

void multiplicand_correlate(struct multiplicand *const *sums, size_t count,
                            struct multiplicand *const *a, size_t terms,
                            struct multiplicand *const *b)
{
    sums[0]->storage.ring->backend->correlate(sums, count, a, terms, b);
}
