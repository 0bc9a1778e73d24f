/* Residues as GMP integers, for exponents too small to be worth a GPU.
 * A guarded ring checks each product by the digests of its operands. */
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"
#include "gpu/residue/host_convolution.h"
#include "gpu/residue/mersenne.h"
#include "protocol/product.h"

struct host_ring {
    struct ring ring;
    bool guarded, corrupt;
    mpz_t left, right, product;
};

static struct host_ring *ring_of(struct batch x)
{
    return (struct host_ring *)x.store->ring;
}

static mpz_ptr number(struct batch x, size_t i)
{
    return x.store->numbers[batch_index(x, i)];
}

/* 0 unless the ring is guarded. */
static uint64_t digest(const struct host_ring *self, const mpz_t value)
{
    return self->guarded ? product_digest(value) : 0;
}

static void expect_digest(struct host_ring *self, const mpz_t value, uint64_t expected)
{
    if (digest(self, value) != expected)
        self->corrupt = true;
}

static void host_close(struct ring *ring)
{
    struct host_ring *self = (struct host_ring *)ring;
    mpz_clears(self->left, self->right, self->product, NULL);
    free(self);
}

static enum ring_health host_wait(struct ring *ring)
{
    return ((struct host_ring *)ring)->corrupt ? RING_CORRUPT : RING_SOUND;
}

static int host_allocate(struct residue *store, struct error *err)
{
    (void)err;
    store->numbers = memory_new(store->count, sizeof *store->numbers);
    for (size_t i = 0; i < store->count; i++)
        mpz_init(store->numbers[i]);
    return 0;
}

static void host_release(struct residue *store)
{
    for (size_t i = 0; i < store->count; i++)
        mpz_clear(store->numbers[i]);
    free(store->numbers);
}

static void host_set(struct batch x, mpz_t *values)
{
    for (size_t i = 0; i < x.count; i++) {
        mpz_set(number(x, i), values[i]);
        mersenne_reduce(number(x, i), x.store->ring->exponent);
    }
}

static void host_get(mpz_t *values, struct batch x)
{
    for (size_t i = 0; i < x.count; i++)
        mpz_set(values[i], number(x, i));
}

static void host_copy(struct batch x, struct batch a)
{
    for (size_t i = 0; i < x.count; i++)
        mpz_set(number(x, i), number(a, i));
}

/* Member i of the sum, unreduced. It is put in `room` unless it has just one term. */
static mpz_srcptr total(mpz_t room, struct sum a, size_t i)
{
    if (a.sign == 0)
        return number(a.a, i);
    if (a.sign > 0)
        mpz_add(room, number(a.a, i), number(a.b, i));
    else
        mpz_sub(room, number(a.a, i), number(a.b, i));
    return room;
}

static void host_add(struct batch x, struct sum a)
{
    for (size_t i = 0; i < x.count; i++) {
        mpz_set(number(x, i), total(number(x, i), a, i));
        mersenne_reduce(number(x, i), x.store->ring->exponent);
    }
}

/* x = a b, and the epilogue. A register is not left with the room that a whole product takes. */
static void multiply(struct host_ring *self, mpz_t x, const mpz_t a, const mpz_t b,
                     struct epilogue then)
{
    const uint64_t of_a = digest(self, a), of_b = a == b ? of_a : digest(self, b);
    mpz_mul(self->product, a, b);
    if (then.factor != 1)
        mpz_mul_ui(self->product, self->product, then.factor);
    expect_digest(self, self->product, product_digest_of(of_a, then.factor * of_b, 0));
    if (then.subtracts) {
        mpz_set_ui(self->right, 0);
        mpz_setbit(self->right, then.bit);
        mpz_sub(self->product, self->product, self->right);
    }
    mersenne_reduce(self->product, self->ring.exponent);
    mpz_set(x, self->product);
}

static void host_square(struct batch x, struct sum a, uint64_t n, struct epilogue then)
{
    struct host_ring *self = ring_of(x);
    for (size_t i = 0; i < x.count; i++) {
        mpz_ptr result = number(x, i);
        mpz_srcptr base = total(self->left, a, i);
        for (uint64_t done = 0; done < n; done++, base = result)
            multiply(self, result, base, base, then);
    }
}

static void host_multiply(struct batch x, struct sum a, struct sum b)
{
    struct host_ring *self = ring_of(x);
    for (size_t i = 0; i < x.count; i++)
        multiply(self, number(x, i), total(self->left, a, i), total(self->right, b, i),
                 NOTHING_MORE);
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
    .add = host_add,
    .prepare = host_add,
    .restore = host_copy,
    .multiply_by = host_multiply,
    .multiply = host_multiply,
    .convolve = host_convolve,
};

struct ring *host_ring_open(uint64_t exponent, bool guarded)
{
    struct host_ring *self = memory_new(1, sizeof *self);
    self->guarded = guarded;
    mpz_inits(self->left, self->right, self->product, NULL);
    self->ring = (struct ring){.backend = &host,
                               .exponent = exponent,
                               .register_size = exponent / 8 + 4 * sizeof(mpz_t),
                               .full_batch = 1,
                               .largest_batch = UINT32_MAX,
                               .description = "GMP",
                               .field = "GMP"};
    return &self->ring;
}
