/* What all backends share: the bookkeeping of registers, and their operations as batches of one. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/resident/resident_ring.h"
#include "gpu/residue/script.h"

struct ring *ring_open(struct device *device, uint64_t exponent, const struct ring_options *options,
                       struct error *err)
{
    if (exponent < 2 || exponent > RING_MAX_EXPONENT) {
        error_set(err, ERROR_INPUT, "exponent %" PRIu64 " is outside 2 to %u", exponent,
                  RING_MAX_EXPONENT);
        return NULL;
    }
    struct ring *ring = NULL;
    struct ring_options resident = *options, stepwise = *options;
    if (options->script) {
        resident.terms = MAX(options->terms, script_terms(options->script));
        stepwise.terms = MAX(options->terms, script_stepwise_terms(options->script));
    }
    /* Only the sweeps have convoys. */
    if (device && !options->in_convoy)
        ring = resident_ring_open(device, exponent, &resident);
    if (!ring && device && exponent >= MIN_DEVICE_EXPONENT)
        ring = transform_ring_open(device, exponent, &stepwise, err);
    else if (!ring)
        ring = host_ring_open(exponent, options->guarded);
    if (!ring)
        return NULL;
    if (batch_new(&ring->scratch, ring, ring->backend->multiply ? 1 : ring->full_batch, err) < 0) {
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

int ring_report(const struct ring *ring, struct error *err)
{
    if (!ring->failed)
        return 0;
    *err = ring->failure;
    return -1;
}

int ring_wait(struct ring *ring, struct error *err)
{
    enum ring_health health = ring->backend->wait(ring);
    return ring_report(ring, err) < 0 ? -1 : (int)health;
}

uint64_t ring_room_found(const struct ring *ring)
{
    if (ring->failed && ring->failure.kind == ERROR_MEMORY)
        return ring->held * ring->register_size;
    return ring->room_found;
}

int ring_allocate(struct ring *ring, struct residue *store, size_t count, struct error *err)
{
    *store = (struct residue){.ring = ring, .count = count};
    if (ring_report(ring, err) < 0)
        return -1;
    if (count > ring->largest_batch)
        return error_set(err, ERROR_MEMORY, "the device cannot hold %zu residues in one piece",
                         count);
    if (ring->backend->allocate(store, err) < 0) {
        /* About half of what was refused might have been had. */
        ring->room_found = (ring->held + count / 2) * ring->register_size;
        return -1;
    }
    LIST_INSERT_HEAD(&ring->registers, store, link);
    ring->held += count;
    return 0;
}

struct multiplicand *multiplicand_new(struct ring *ring, struct error *err)
{
    struct multiplicand *m = memory_new(1, sizeof *m);
    if (ring_allocate(ring, &m->storage, 1, err) < 0) {
        free(m);
        return NULL;
    }
    m->storage.may_be_transformed = true;
    return m;
}

struct residue *residue_new(struct ring *ring, struct error *err)
{
    struct residue *x = memory_new(1, sizeof *x);
    if (ring_allocate(ring, x, 1, err) == 0)
        return x;
    free(x);
    return NULL;
}

void residue_free(struct residue *x)
{
    if (!x)
        return;
    LIST_REMOVE(x, link);
    if (!x->ring->failed)
        x->ring->held -= x->count;
    x->ring->backend->release(x);
    free(x);
}

void multiplicand_free(struct multiplicand *m)
{
    residue_free(m ? &m->storage : NULL);
}

void residue_set(struct residue *x, const mpz_t value)
{
    batch_set(batch_of(x), (mpz_t *)value);
}

void residue_set_ui(struct residue *x, unsigned long value)
{
    batch_fill(batch_of(x), value);
}

int residue_get(mpz_t value, const struct residue *x, struct error *err)
{
    return batch_get((mpz_t *)value, batch_of(x), err);
}

int residue_equal(const struct residue *a, const struct residue *b, struct error *err)
{
    const struct batch difference = batch_member(a->ring->scratch, 0);
    batch_add(difference, minus(batch_of(a), batch_of(b)));
    mpz_t value;
    mpz_init(value);
    int rc = batch_get(&value, difference, err);
    if (rc == 0)
        rc = mpz_sgn(value) == 0;
    mpz_clear(value);
    return rc;
}

void residue_copy(struct residue *x, const struct residue *a)
{
    batch_copy(batch_of(x), batch_of(a));
}

static void square(struct residue *x, const struct residue *a, uint64_t n, struct epilogue then)
{
    x->ring->backend->square(batch_of(x), just(batch_of(a)), n, then);
}

void residue_square(struct residue *x, const struct residue *a, uint64_t n)
{
    square(x, a, n, NOTHING_MORE);
}

void residue_square_triple(struct residue *x, const struct residue *a)
{
    square(x, a, 1, (struct epilogue){.factor = 3});
}

void residue_square_minus_bit(struct residue *x, const struct residue *a, uint64_t bit)
{
    square(x, a, 1, (struct epilogue){.factor = 1, .subtracts = true, .bit = bit});
}

void residue_multiply(struct residue *x, const struct residue *a, const struct residue *b)
{
    batch_multiply(batch_of(x), just(batch_of(a)), just(batch_of(b)));
}

void residue_subtract(struct residue *x, const struct residue *a, const struct residue *b)
{
    batch_add(batch_of(x), minus(batch_of(a), batch_of(b)));
}

void multiplicand_set(struct multiplicand *m, const struct residue *a)
{
    batch_prepare(batch_of_multiplicand(m), just(batch_of(a)));
}

void residue_multiply_by(struct residue *x, const struct residue *a, const struct multiplicand *m)
{
    batch_multiply_by(batch_of(x), just(batch_of(a)), just(batch_of_multiplicand(m)));
}

void residue_multiply_by_difference(struct residue *x, const struct residue *a,
                                    const struct multiplicand *m, const struct multiplicand *n)
{
    batch_multiply_by(batch_of(x), just(batch_of(a)),
                      minus(batch_of_multiplicand(m), batch_of_multiplicand(n)));
}
