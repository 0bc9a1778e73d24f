/* Residues as GMP integers, for exponents too small to be worth a GPU.
 * A guarded ring checks each product by the digests of its operands. */
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/mersenne.h"
#include "protocol/product.h"

struct host_ring {
    struct ring ring;
    bool guarded, corrupt;
};

static struct host_ring *ring_of(const struct residue *x)
{
    return (struct host_ring *)x->ring;
}

/* 0 unless x's ring is guarded. */
static uint64_t digest(const struct residue *x, const mpz_t number)
{
    return ring_of(x)->guarded ? product_digest(number) : 0;
}

static void expect_digest(struct residue *x, uint64_t expected)
{
    if (digest(x, x->number) != expected)
        ring_of(x)->corrupt = true;
}

static void host_close(struct ring *ring)
{
    free(ring);
}

static enum ring_health host_wait(struct ring *ring)
{
    return ((struct host_ring *)ring)->corrupt ? RING_CORRUPT : RING_SOUND;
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
        const uint64_t of_a = digest(x, a->number);
        mpz_mul(x->number, a->number, a->number);
        if (then.factor != 1)
            mpz_mul_ui(x->number, x->number, then.factor);
        expect_digest(x, product_digest_of(of_a, then.factor * of_a, 0));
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
    const uint64_t expected = product_digest_of(digest(x, a->number), digest(x, factor), 0);
    mpz_mul(x->number, a->number, factor);
    expect_digest(x, expected);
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
        uint64_t expected = 0;
        for (size_t i = 0; i < terms; i++) {
            if (!b[i + k])
                continue;
            mpz_srcptr left = a[i]->storage.number, right = b[i + k]->storage.number;
            expected = product_digest_of(digest(sum, left), digest(sum, right), expected);
            mpz_addmul(sum->number, left, right);
        }
        expect_digest(sum, expected);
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

struct ring *host_ring_open(uint64_t exponent, bool guarded)
{
    struct host_ring *self = memory_new(1, sizeof *self);
    self->guarded = guarded;
    self->ring = (struct ring){.backend = &host,
                               .exponent = exponent,
                               .register_size = exponent / 4 + sizeof(struct residue),
                               .description = "GMP",
                               .field = "GMP"};
    return &self->ring;
}
