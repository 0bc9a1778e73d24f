/* A prime q comes in once for each k with from < q^k <= to. */
#include "gpu/number/smooth.h"

#include <sys/param.h>

#include "gpu/number/primes.h"
#include "protocol/product.h"

enum { SHORT_SPAN = 512 };

/* The primes of an interval, and the first of them that is not yet multiplied in, or 0. */
struct supply {
    struct primes *primes;
    uint64_t next;
};

/* x = the product of the primes in (after, last]. Halves keep the factors equally long. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void multiply_span(mpz_t x, struct supply *supply, uint64_t after, uint64_t last)
{
    if (last - after <= SHORT_SPAN) {
        mpz_set_ui(x, 1);
        for (; supply->next && supply->next <= last; supply->next = primes_next(supply->primes))
            mpz_mul_ui(x, x, supply->next);
        return;
    }
    uint64_t middle = after + (last - after) / 2;
    mpz_t upper;
    mpz_init(upper);
    multiply_span(x, supply, after, middle);
    multiply_span(upper, supply, middle, last);
    mpz_mul(x, x, upper);
    mpz_clear(upper);
}

static uint64_t whole_root(uint64_t n, unsigned k)
{
    mpz_t root;
    mpz_init_set_ui(root, n);
    mpz_root(root, root, k);
    uint64_t value = mpz_get_ui(root);
    mpz_clear(root);
    return value;
}

static void multiply_by_roots(mpz_t e, uint64_t first, uint64_t from, uint64_t to)
{
    mpz_t part;
    mpz_init(part);
    mpz_set_ui(e, first);
    for (unsigned k = 63; k >= 1; k--) {
        uint64_t after = whole_root(from, k), last = whole_root(to, k);
        struct supply supply = {primes_open(after, last)};
        supply.next = primes_next(supply.primes);
        multiply_span(part, &supply, after, last);
        primes_close(supply.primes);
        mpz_mul(e, e, part);
    }
    mpz_clear(part);
}

/* Multiplies in each prime of (after, last] once for each of its powers in (from, to]. */
static uint64_t digest_primes(uint64_t digest, uint64_t after, uint64_t last, uint64_t from,
                              uint64_t to)
{
    struct primes *primes = primes_open(after, last);
    for (uint64_t q = primes_next(primes); q; q = primes_next(primes))
        for (unsigned __int128 power = q; power <= to; power *= q)
            if (power > from)
                digest = product_digest_of(digest, q, 0);
    primes_close(primes);
    return digest;
}

/* The digest of the multiplier, by another road. */
static uint64_t expected_digest(uint64_t first, uint64_t from, uint64_t to)
{
    uint64_t root = whole_root(to, 2);
    uint64_t digest = digest_primes(first, 0, root, from, to);
    return digest_primes(digest, MAX(root, from), to, from, to);
}

void smooth_multiplier(mpz_t e, uint64_t first, uint64_t from, uint64_t to)
{
    for (unsigned tries = 1;; tries++) {
        multiply_by_roots(e, first, from, to);
        if (product_digest(e) == expected_digest(first, from, to))
            return;
        product_note_fault("the multiplier of stage 1", tries);
    }
}
