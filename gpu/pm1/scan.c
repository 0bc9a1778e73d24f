#include "gpu/pm1/scan.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/checked/power.h"
#include "gpu/number/primes.h"
#include "gpu/polynomial/fold.h"

enum { SINGLE_REGISTERS = 6, REGISTERS_A_TRACK = 4 };

double scheme_choose(struct scheme *scheme, const struct costs *costs,
                     const struct prime_range *range, uint64_t from)
{
    struct scheme by_polynomial;
    const double pairs_take = pairing_method.plan(scheme, costs, range, from);
    const double polynomial_takes = polynomial_method.plan(&by_polynomial, costs, range, from);
    if (pairs_take <= polynomial_takes)
        return pairs_take;
    *scheme = by_polynomial;
    return polynomial_takes;
}

size_t scan_registers(size_t tracks)
{
    return SINGLE_REGISTERS + REGISTERS_A_TRACK * tracks;
}

int scan_allocate(struct scan *scan, struct batch *x, size_t count, struct error *err)
{
    if (batch_new(x, scan->guard->ring, count, err) < 0) {
        scan->refused = count;
        return -1;
    }
    scan->allocated += count;
    return 0;
}

static int allocate(struct scan *scan, struct error *err)
{
    struct residue **residues[] = {&scan->base, &scan->one, &scan->spare};
    struct multiplicand **multiplicands[] = {&scan->by_base, &scan->by_spare};
    for (size_t i = 0; i < COUNT_OF(residues); i++)
        if (guard_hold(scan->guard, residues[i], err) < 0)
            return -1;
    for (size_t i = 0; i < COUNT_OF(multiplicands); i++) {
        *multiplicands[i] = multiplicand_new(scan->guard->ring, err);
        if (!*multiplicands[i])
            return -1;
    }
    scan->allocated = COUNT_OF(residues) + COUNT_OF(multiplicands);
    if (scan_allocate(scan, &scan->products, scan->scheme.tracks, err) < 0)
        return -1;
    return scan_allocate(scan, &scan->spares, scan->scheme.tracks, err);
}

static void cover_stride_primes(struct scan *scan)
{
    if (scan->range.start >= LAST_STRIDE_PRIME)
        return;
    uint64_t exponent = 1;
    struct primes *primes = primes_open(scan->range.start, MIN(scan->range.end, LAST_STRIDE_PRIME));
    for (uint64_t q = primes_next(primes); q; q = primes_next(primes))
        exponent *= q;
    primes_close(primes);

    const struct batch product = batch_member(scan->products, 0);
    scan_power(scan, exponent);
    batch_multiply(product, just(product), minus(batch_of(scan->spare), batch_of(scan->one)));
}

int scan_prepare(struct scan *scan, const mpz_t y, const mpz_t product, struct error *err)
{
    if (allocate(scan, err) < 0)
        return -1;
    residue_set_ui(scan->one, 1);
    residue_set(scan->base, y);
    multiplicand_set(scan->by_base, scan->base);
    residue_set(scan->spare, product);
    batch_copy(scan->products, batch_of(scan->one));
    batch_copy(batch_member(scan->products, 0), batch_of(scan->spare));
    cover_stride_primes(scan);
    return 0;
}

void scan_power(struct scan *scan, wide exponent)
{
    if (exponent == 0) {
        residue_copy(scan->spare, scan->one);
        return;
    }
    const mp_limb_t limbs[] = {(mp_limb_t)exponent, (mp_limb_t)(exponent >> 64)};
    mpz_t number;
    residue_copy(scan->spare, scan->base);
    power_raise(scan->spare, scan->by_base, mpz_roinit_n(number, limbs, COUNT_OF(limbs)));
}

int scan_spare_is(struct scan *scan, struct batch x, struct error *err)
{
    mpz_t difference;
    mpz_init(difference);
    batch_add(x, minus(x, batch_of(scan->spare)));
    int rc = batch_get(&difference, x, err);
    if (rc == 0)
        rc = mpz_sgn(difference) == 0;
    mpz_clear(difference);
    return rc;
}

int scan_get_product(struct scan *scan, mpz_t product, struct error *err)
{
    batch_copy(scan->spares, scan->products);
    fold_product(scan->spares, 1);
    batch_copy(batch_of(scan->spare), batch_member(scan->spares, 0));
    return residue_get(product, scan->spare, err);
}
