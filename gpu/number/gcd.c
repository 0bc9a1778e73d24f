#include "gpu/number/gcd.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/task.h"
#include "gpu/number/parts.h"
#include "gpu/number/primes.h"
#include "gpu/residue/mersenne.h"
#include "protocol/product.h"

/* Splitting costs a few microseconds a prime, and is given up past this one. */
enum { SPLIT_LIMIT = 100000000 };

struct gcd *gcd_new(const struct workline *line, uint64_t b1, uint64_t b2, const mpz_t y,
                    const mpz_t product)
{
    struct gcd *gcd = memory_new(1, sizeof *gcd);
    gcd->line = *line;
    gcd->b1 = b1;
    gcd->b2 = b2;
    mpz_init_set(gcd->y, y);
    mpz_init_set(gcd->product, product);
    return gcd;
}

void gcd_free(void *data)
{
    struct gcd *gcd = data;
    mpz_clears(gcd->y, gcd->product, NULL);
    free(gcd);
}

double gcd_seconds(uint64_t p)
{
    return 30 * pow((double)p / 140e6, 1.2);
}

static bool shares_factor(mpz_t divisor, const mpz_t power, const mpz_t n)
{
    mpz_sub_ui(divisor, power, 1);
    mpz_gcd(divisor, divisor, n);
    return mpz_cmp_ui(divisor, 1) > 0;
}

/* P-1 mod n from `base`, with a GCD after every prime. Returns the prime that first brings out a
 * divisor, or 0. It takes the primes below 13 once more, as a kept product may have. */
static uint64_t first_divisor(mpz_t divisor, const mpz_t n, const mpz_t base, const struct gcd *gcd)
{
    mpz_t y, power, gap;
    mpz_init_set(y, base);
    mpz_init_set_ui(power, 1);
    mpz_init(gap);
    uint64_t q = 0, previous = 0;
    struct primes *primes = primes_open(0, MIN(MAX(gcd->b2, 11), SPLIT_LIMIT));
    for (bool found = false; !found;) {
        q = primes_next(primes);
        if (q == 0)
            break;
        uint64_t limit = q <= 11 ? gcd->b1 * q : gcd->b1;
        for (uint64_t reach = q; reach <= limit && !found; reach *= q) {
            mpz_powm_ui(y, y, q, n);
            found = shares_factor(divisor, y, n);
        }
        if (q > limit) {
            mpz_powm_ui(gap, y, q - previous, n);
            mpz_mul(power, power, gap);
            mpz_mod(power, power, n);
            previous = q;
            found = shares_factor(divisor, power, n);
        }
    }
    primes_close(primes);
    mpz_clears(y, power, gap, NULL);
    return q;
}

/* A prime that brings out all of n at once moves to the front, so that another is the last one
 * needed. That ends when the orders differ, or with n itself as the divisor if they never do.
 * Returns false if the bounds bring out nothing. */
static bool reorder_primes(mpz_t divisor, const mpz_t n, mpz_t base, const struct gcd *gcd)
{
    while (!shares_factor(divisor, base, n)) {
        uint64_t q = first_divisor(divisor, n, base, gcd);
        if (q == 0)
            return false;
        if (mpz_cmp(divisor, n) != 0)
            break;
        mpz_powm_ui(base, base, q, n);
    }
    return true;
}

/* Each seed has other orders. */
static bool try_seeds(mpz_t divisor, const mpz_t n, const struct gcd *gcd)
{
    static const unsigned seeds[] = {3, 5, 7, 11, 13, 17, 19, 29};
    mpz_t base;
    mpz_init(base);
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(seeds) && !found; i++) {
        mpz_set_ui(base, seeds[i]);
        mpz_powm_ui(base, base, 2 * gcd->line.exponent, n);
        if (!reorder_primes(divisor, n, base, gcd))
            break;
        found = mpz_cmp(divisor, n) != 0;
    }
    mpz_clear(base);
    return found;
}

/* A polynomial covers composites too, so an order may have several primes above B1. */
static bool find_divisor(mpz_t divisor, const mpz_t n, const void *data)
{
    struct gcd wider = *(const struct gcd *)data;
    if (try_seeds(divisor, n, &wider))
        return true;
    if (wider.b1 >= MIN(wider.b2, SPLIT_LIMIT))
        return false;
    wider.b1 = MIN(wider.b2, SPLIT_LIMIT);
    return try_seeds(divisor, n, &wider);
}

static void find_factors(void *data)
{
    struct gcd *gcd = data;

    /* y - 1 goes in here, where no fault of stage 2 can lose what stage 1 found. */
    mpz_t value;
    mpz_init(value);
    mpz_sub_ui(value, gcd->y, 1);
    mpz_mul(value, value, gcd->product);
    mersenne_reduce(value, gcd->line.exponent);
    struct parts parts;
    parts_of_gcd(&parts, value, &gcd->line);
    mpz_clear(value);

    parts_split(&parts, find_divisor, gcd);
    parts_sort(&parts);
    gcd->factors[0] = '\0';
    for (size_t i = 0; i < parts.count; i++)
        parts_list(gcd->factors, parts.part[i], gcd->line.exponent);
    parts_clear(&parts);
}

/* Nothing cheaper than a second GCD can show that the first is the greatest. The two run side by
 * side, so as to take no longer than one. */
void gcd_run(void *data)
{
    struct gcd *gcd = data;
    if (!gcd->is_last) {
        find_factors(gcd);
        if (!*gcd->factors)
            return;
    }
    struct gcd twin = *gcd; /* it only reads the numbers that they share */
    for (unsigned tries = 1;; tries++) {
        struct task *task = task_start(find_factors, &twin);
        find_factors(gcd);
        task_join(task);
        if (strcmp(gcd->factors, twin.factors) == 0)
            return;
        product_note_fault("a GCD", tries);
    }
}
