/* Residues as GMP integers, for exponents too small to be worth a GPU. */
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/mersenne.h"

static void host_close(struct ring *ring)
{
    free(ring);
}

static enum ring_health host_wait(struct ring *ring)
{
    (void)ring;
    return RING_SOUND;
}

static int host_allocate(struct residue *x, struct error *err)
{
    (void)err;
    mpz_init(x->number);
    return 0;
}

static void host_release(struct residue *x)
{
    mpz_clear(x->number);
}

static void reduce(struct residue *x)
{
    mersenne_reduce(x->number, x->ring->exponent);
}

static void host_set(struct residue *x, const mpz_t value)
{
    mpz_set(x->number, value);
    reduce(x);
}

static void host_get(mpz_t value, const struct residue *x)
{
    mpz_set(value, x->number);
}

static void host_copy(struct residue *x, const struct residue *a)
{
    mpz_set(x->number, a->number);
}

static void host_square(struct residue *x, const struct residue *a, uint64_t n,
                        struct epilogue then)
{
    mpz_t subtrahend;
    mpz_init(subtrahend);
    if (then.subtracts)
        mpz_setbit(subtrahend, then.bit);
    for (; n > 0; n--, a = x) {
        mpz_mul(x->number, a->number, a->number);
        mpz_mul_ui(x->number, x->number, then.factor);
        mpz_sub(x->number, x->number, subtrahend);
        reduce(x);
    }
    mpz_clear(subtrahend);
}

static void host_subtract(struct residue *x, const struct residue *a, const struct residue *b)
{
    mpz_sub(x->number, a->number, b->number);
    reduce(x);
}

static void host_multiply(struct residue *x, const struct residue *a, const struct residue *m,
                          const struct residue *n)
{
    mpz_t factor;
    mpz_init_set(factor, m->number);
    if (n)
        mpz_sub(factor, factor, n->number);
    mpz_mul(x->number, a->number, factor);
    mpz_clear(factor);
    reduce(x);
}

static void host_correlate(struct multiplicand *const *sums, size_t count,
                           struct multiplicand *const *a, size_t terms,
                           struct multiplicand *const *b)
{
    for (size_t k = 0; k < count; k++) {
        struct residue *sum = &sums[k]->storage;
        mpz_set_ui(sum->number, 0);
        for (size_t i = 0; i < terms; i++)
            if (b[i + k])
                mpz_addmul(sum->number, a[i]->storage.number, b[i + k]->storage.number);
        reduce(sum);
    }
}

static const struct backend host = {
    .close = host_close,
    .wait = host_wait,
    .allocate = host_allocate,
    .release = host_release,
    .set = host_set,
    .get = host_get,
    .copy = host_copy,
    .square = host_square,
    .subtract = host_subtract,
    .prepare = host_copy,
    .multiply = host_multiply,
    .correlate = host_correlate,
};

struct ring *host_ring_open(uint64_t exponent)
{
    struct ring *ring = memory_new(1, sizeof *ring);
    *ring = (struct ring){.backend = &host,
                          .exponent = exponent,
                          .register_size = exponent / 4 + sizeof(struct residue),
                          .description = "GMP"};
    return ring;
}
