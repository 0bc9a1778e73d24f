#include "gpu/pm1/sweep.h"

#include <math.h>

#include "base/memory.h"

typedef unsigned __int128 wide;

double scheme_choose(struct scheme *scheme, const struct costs *costs, const struct range *range,
                     uint64_t from)
{
    static const struct method *const methods[] = {&pairing_method, &polynomial_method};
    double least = INFINITY;
    for (size_t i = 0; i < COUNT_OF(methods); i++) {
        for (unsigned stride = stride_after(0); stride; stride = stride_after(stride)) {
            struct scheme trial = {methods[i], stride};
            if (!methods[i]->fit(&trial, costs, range, from))
                continue;
            double seconds =
                trial.setup_seconds + methods[i]->seconds(&trial, costs, range, from, range->end);
            if (seconds < least) {
                least = seconds;
                *scheme = trial;
            }
        }
    }
    return least;
}

static void power(struct sweep *sweep, struct residue *x, wide exponent)
{
    int bit = 0;
    while (exponent >> bit > 1)
        bit++;
    residue_copy(x, exponent ? sweep->base : sweep->one);
    while (bit-- > 0) {
        residue_square(x, x, 1);
        if (exponent >> bit & 1)
            residue_multiply_by(x, x, sweep->by_base);
    }
}

void sweep_power(struct sweep *sweep, struct residue *x, uint64_t scale, uint64_t t)
{
    power(sweep, x, (wide)scale * t * t);
}

static void raise_to_stride_primes(struct sweep *sweep, struct residue *x, const mpz_t y)
{
    residue_set(sweep->base, y);
    multiplicand_set(sweep->by_base, sweep->base);
    power(sweep, x, STRIDE_PRIMES);
}

int sweep_prepare(struct sweep *sweep, struct ring *ring, const mpz_t y, const mpz_t product,
                  struct error *err)
{
    struct residue **residues[] = {&sweep->base,  &sweep->one,        &sweep->product,
                                   &sweep->spare, &sweep->walk.value, &sweep->walk.ratio,
                                   &sweep->other};
    struct multiplicand **multiplicands[] = {&sweep->by_base, &sweep->by_spare, &sweep->walk.bend};
    _Static_assert(COUNT_OF(residues) + COUNT_OF(multiplicands) == SWEEP_REGISTERS, "");
    for (size_t i = 0; i < COUNT_OF(residues); i++)
        if (!(*residues[i] = residue_new(ring, err)))
            return -1;
    for (size_t i = 0; i < COUNT_OF(multiplicands); i++)
        if (!(*multiplicands[i] = multiplicand_new(ring, err)))
            return -1;

    /* No later check could tell a wrong base, so it is computed twice. */
    raise_to_stride_primes(sweep, sweep->other, y);
    raise_to_stride_primes(sweep, sweep->spare, y);
    residue_copy(sweep->base, sweep->spare);
    multiplicand_set(sweep->by_base, sweep->base);

    residue_set_ui(sweep->one, 1);
    residue_set(sweep->product, product);
    residue_subtract(sweep->spare, sweep->base, sweep->one);
    residue_multiply(sweep->product, sweep->product, sweep->spare);
    return residue_equal(sweep->base, sweep->other, err);
}

void walk_start(struct sweep *sweep, uint64_t scale, uint64_t t, uint64_t step)
{
    sweep->walk.scale = scale;
    sweep->walk.t = t;
    sweep->walk.step = step;
    sweep_power(sweep, sweep->walk.value, 2 * scale, step);
    multiplicand_set(sweep->walk.bend, sweep->walk.value);
    sweep_power(sweep, sweep->walk.value, scale, t);
    power(sweep, sweep->walk.ratio, (wide)scale * step * (2 * t + step));
}

void walk_step(struct sweep *sweep, struct multiplicand *m)
{
    multiplicand_set(m, sweep->walk.value);
    residue_multiply_by(sweep->walk.value, sweep->walk.ratio, m);
    residue_multiply_by(sweep->walk.ratio, sweep->walk.ratio, sweep->walk.bend);
    sweep->walk.t += sweep->walk.step;
}

int walk_check(struct sweep *sweep, struct error *err)
{
    if (!sweep->walk.step)
        return 1;
    sweep_power(sweep, sweep->spare, sweep->walk.scale, sweep->walk.t);
    return residue_equal(sweep->spare, sweep->walk.value, err);
}

double walk_step_cost(const struct costs *costs)
{
    return costs->prepare + 2 * costs->multiply_by;
}

double walk_start_cost(const struct costs *costs, uint64_t t)
{
    return 5 * log2((double)t + 2) * (costs->square + costs->multiply_by / 2) + costs->read;
}
