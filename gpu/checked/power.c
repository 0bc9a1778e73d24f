#include "gpu/checked/power.h"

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

struct operands {
    mpz_srcptr base, exponent, factor;
};

static void set_shifted(struct residue *x, const mpz_t value, uint64_t shift, uint64_t p)
{
    mpz_t shifted;
    mpz_init_set(shifted, value);
    mersenne_shift(shifted, shift, p);
    residue_set(x, shifted);
    mpz_clear(shifted);
}

/* Both operands go in times 2^shift, and so the result comes out times 2^(shift (exponent + 1)). */
static int compute(struct guard *guard, mpz_t out, const struct operands *in, uint64_t shift,
                   struct error *err)
{
    const uint64_t p = guard->exponent;
    struct residue *x = residue_new(guard->ring, err);
    struct residue *y = residue_new(guard->ring, err);
    struct multiplicand *base = multiplicand_new(guard->ring, err);
    int rc = -1;
    if (x && y && base) {
        set_shifted(x, in->base, shift, p);
        set_shifted(y, in->factor, shift, p);
        multiplicand_set(base, x);
        power_raise(x, base, in->exponent);
        residue_multiply(x, x, y);
        rc = residue_get(out, x, err);
    }
    residue_free(x);
    residue_free(y);
    multiplicand_free(base);
    if (rc < 0)
        return -1;
    mersenne_shift(out, p - shift * (mpz_fdiv_ui(in->exponent, p) + 1) % p, p);
    return guard_wait(guard, err);
}

/* The runs have different shifts, or a wrong entry in a table would spoil both alike. */
static int compute_until_agreed(struct guard *guard, mpz_t first, mpz_t second,
                                const struct operands *in, struct error *err)
{
    for (;;) {
        if (compute(guard, first, in, 0, err) < 0)
            return -1;
        if (compute(guard, second, in, guard->exponent * 5 / 13, err) < 0)
            return -1;
        if (!guard_is_suspect(guard) && mpz_cmp(first, second) == 0)
            return guard_pass(guard, UINT64_MAX, err);
        if (guard_fail(guard, FAULT_MISMATCH, 0, err) < 0)
            return -1;
    }
}

int power_times(struct guard *guard, mpz_t out, const mpz_t base, const mpz_t exponent,
                const mpz_t factor, struct error *err)
{
    mpz_t first, second;
    mpz_inits(first, second, NULL);
    int rc =
        compute_until_agreed(guard, first, second, &(struct operands){base, exponent, factor}, err);
    mpz_swap(out, first);
    mpz_clears(first, second, NULL);
    if (rc < 0)
        return -1;
    if (mpz_sgn(out) == 0)
        error_set(err, ERROR_DEVICE, "a power of a residue came out as zero");
    return mpz_sgn(out);
}
