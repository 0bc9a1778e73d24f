#include "gpu/checked/power.h"

#include <sys/param.h>

#include "gpu/residue/mersenne.h"

void power_raise_batch(struct batch x, struct batch bases, const mpz_t exponent)
{
    for (size_t bit = mpz_sizeinbase(exponent, 2) - 1; bit-- > 0;) {
        batch_square(x, just(x));
        if (mpz_tstbit(exponent, bit))
            batch_multiply_by(x, just(x), just(bases));
    }
}

void power_raise(struct residue *x, const struct multiplicand *base, const mpz_t exponent)
{
    power_raise_batch(batch_of(x), batch_of_multiplicand(base), exponent);
}

/* Each power is computed twice: run 2i and run 2i + 1 are those of power i. */
enum { RUNS_MAX = 2 * POWERS_MAX };

struct runs {
    struct guard *guard;
    const struct power *powers;
    mpz_srcptr exponent;
    size_t count;
    mpz_t values[RUNS_MAX];
};

/* Two runs have different shifts, or a wrong entry in a table would spoil both alike. */
static uint64_t shift_of(const struct runs *runs, size_t run)
{
    return run % 2 * (runs->guard->exponent * 5 / 13);
}

/* Sets x to the bases or the factors of the runs from `first` on, times 2^shift. */
static void set_operands(struct runs *runs, size_t first, struct batch x, bool are_bases)
{
    for (size_t run = first; run < first + x.count; run++) {
        const struct power *power = &runs->powers[run / 2];
        mpz_set(runs->values[run], are_bases ? power->base : power->factor);
        mersenne_shift(runs->values[run], shift_of(runs, run), runs->guard->exponent);
    }
    batch_set(x, runs->values + first);
}

/* The results come out times 2^(shift (exponent + 1)). */
static int compute_some(struct runs *runs, size_t first, size_t count, struct error *err)
{
    struct ring *ring = runs->guard->ring;
    struct batch x = {0}, spare = {0};
    int rc = batch_new(&x, ring, count, err);
    if (rc == 0)
        rc = batch_new(&spare, ring, count, err);
    if (rc == 0) {
        set_operands(runs, first, x, true);
        batch_prepare(spare, just(x));
        power_raise_batch(x, spare, runs->exponent);
        set_operands(runs, first, spare, false);
        batch_multiply(x, just(x), just(spare));
        rc = batch_get(runs->values + first, x, err);
    }
    batch_free(&x);
    batch_free(&spare);
    return rc;
}

static int compute_all(struct runs *runs, struct error *err)
{
    const uint64_t p = runs->guard->exponent;
    const size_t width = ring_full_batch(runs->guard->ring);
    for (size_t first = 0; first < runs->count; first += width)
        if (compute_some(runs, first, MIN(width, runs->count - first), err) < 0)
            return -1;
    const uint64_t times = mpz_fdiv_ui(runs->exponent, p) + 1;
    for (size_t run = 0; run < runs->count; run++)
        mersenne_shift(runs->values[run], p - shift_of(runs, run) * times % p, p);
    return guard_wait(runs->guard, err);
}

static bool runs_agree(const struct runs *runs)
{
    for (size_t run = 0; run < runs->count; run += 2)
        if (mpz_cmp(runs->values[run], runs->values[run + 1]) != 0)
            return false;
    return !guard_is_suspect(runs->guard);
}

static int compute_until_agreed(struct runs *runs, struct error *err)
{
    for (;;) {
        if (compute_all(runs, err) < 0)
            return -1;
        if (runs_agree(runs))
            return guard_pass(runs->guard, UINT64_MAX, err);
        if (guard_fail(runs->guard, FAULT_MISMATCH, 0, err) < 0)
            return -1;
    }
}

int power_times_each(struct guard *guard, const struct power *powers, size_t count,
                     const mpz_t exponent, struct error *err)
{
    struct runs runs = {guard, powers, exponent, 2 * count};
    for (size_t run = 0; run < runs.count; run++)
        mpz_init(runs.values[run]);
    const int rc = compute_until_agreed(&runs, err);
    bool has_zero = false;
    for (size_t i = 0; i < count && rc == 0; i++) {
        mpz_swap(powers[i].out, runs.values[2 * i]);
        has_zero |= mpz_sgn(powers[i].out) == 0;
    }
    for (size_t run = 0; run < runs.count; run++)
        mpz_clear(runs.values[run]);
    if (rc < 0)
        return -1;
    if (has_zero)
        error_set(err, ERROR_DEVICE, "a power of a residue came out as zero");
    return !has_zero;
}

int power_times(struct guard *guard, mpz_t out, const mpz_t base, const mpz_t exponent,
                const mpz_t factor, struct error *err)
{
    return power_times_each(guard, &(struct power){out, base, factor}, 1, exponent, err);
}
