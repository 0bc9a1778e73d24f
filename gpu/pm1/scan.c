#include "gpu/pm1/scan.h"

#include <math.h>

#include "base/memory.h"
#include "gpu/checked/power.h"

typedef unsigned __int128 wide;

double scheme_choose(struct scheme *scheme, const struct costs *costs,
                     const struct prime_range *range, uint64_t from)
{
    static const struct method *const methods[] = {&pairing_method, &polynomial_method};
    double least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        for (unsigned stride = stride_after(0); stride; stride = stride_after(stride)) {
            struct scheme candidate = {methods[i], stride};
            if (!methods[i]->fit(&candidate, costs, range, from))
                continue;
            double seconds = candidate.setup_seconds +
                             methods[i]->seconds(&candidate, costs, range, from, range->end);
            if (seconds < least) {
                least = seconds;
                *scheme = candidate;
            }
        }
    }
    return least;
}

static void power(struct scan *scan, struct residue *x, wide exponent)
{
    if (exponent == 0) {
        residue_copy(x, scan->one);
        return;
    }
    const mp_limb_t limbs[] = {(mp_limb_t)exponent, (mp_limb_t)(exponent >> 64)};
    mpz_t number;
    residue_copy(x, scan->base);
    power_raise(x, scan->by_base, mpz_roinit_n(number, limbs, COUNT_OF(limbs)));
}

void scan_power(struct scan *scan, struct residue *x, uint64_t scale, uint64_t t)
{
    power(scan, x, (wide)scale * t * t);
}

static void raise_to_stride_primes(struct scan *scan, struct residue *x, const mpz_t y)
{
    residue_set(scan->base, y);
    multiplicand_set(scan->by_base, scan->base);
    power(scan, x, STRIDE_PRIMES);
}

static int allocate(struct scan *scan, struct guard *guard, struct error *err)
{
    struct residue **residues[] = {&scan->base,  &scan->one,        &scan->product,
                                   &scan->spare, &scan->walk.value, &scan->walk.ratio,
                                   &scan->other};
    struct multiplicand **multiplicands[] = {&scan->by_base, &scan->by_spare, &scan->walk.bend};
    _Static_assert(COUNT_OF(residues) + COUNT_OF(multiplicands) == SCAN_REGISTERS, "");
    for (size_t i = 0; i < COUNT_OF(residues); i++)
        if (guard_hold(guard, residues[i], err) < 0)
            return -1;
    for (size_t i = 0; i < COUNT_OF(multiplicands); i++) {
        *multiplicands[i] = multiplicand_new(guard->ring, err);
        if (!*multiplicands[i])
            return -1;
    }
    return 0;
}

int scan_prepare(struct scan *scan, struct guard *guard, const mpz_t y, const mpz_t product,
                 struct error *err)
{
    if (allocate(scan, guard, err) < 0)
        return -1;
    residue_set_ui(scan->one, 1);
    residue_set(scan->product, product);

    /* No later check could tell a wrong base, so it is computed twice. */
    raise_to_stride_primes(scan, scan->other, y);
    raise_to_stride_primes(scan, scan->spare, y);
    residue_copy(scan->base, scan->spare);
    multiplicand_set(scan->by_base, scan->base);

    residue_subtract(scan->spare, scan->base, scan->one);
    residue_multiply(scan->product, scan->product, scan->spare);
    return residue_equal(scan->base, scan->other, err);
}

void walk_start(struct scan *scan, uint64_t scale, uint64_t t, uint64_t step)
{
    scan->walk.scale = scale;
    scan->walk.t = t;
    scan->walk.step = step;
    scan_power(scan, scan->walk.value, 2 * scale, step);
    multiplicand_set(scan->walk.bend, scan->walk.value);
    scan_power(scan, scan->walk.value, scale, t);
    power(scan, scan->walk.ratio, (wide)scale * step * (2 * t + step));
}

void walk_step(struct scan *scan, struct multiplicand *m)
{
    multiplicand_set(m, scan->walk.value);
    residue_multiply_by(scan->walk.value, scan->walk.ratio, m);
    residue_multiply_by(scan->walk.ratio, scan->walk.ratio, scan->walk.bend);
    scan->walk.t += scan->walk.step;
}

int walk_check(struct scan *scan, struct error *err)
{
    if (!scan->walk.step)
        return 1;
    scan_power(scan, scan->spare, scan->walk.scale, scan->walk.t);
    return residue_equal(scan->spare, scan->walk.value, err);
}

double walk_step_cost(const struct costs *costs)
{
    return costs->prepare + 2 * costs->multiply_by;
}

double walk_start_cost(const struct costs *costs, uint64_t t)
{
    return 5 * log2((double)t + 2) * (costs->square + costs->multiply_by / 2) + costs->read;
}
