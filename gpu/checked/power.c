#include "gpu/checked/power.h"

void power_raise(struct residue *x, const mpz_t exponent, struct multiplicand *spare)
{
    multiplicand_set(spare, x);
    uint64_t squarings = 0;
    for (size_t bit = mpz_sizeinbase(exponent, 2) - 1; bit-- > 0;) {
        squarings++;
        if (mpz_tstbit(exponent, bit)) {
            residue_square(x, x, squarings);
            residue_multiply_by(x, x, spare);
            squarings = 0;
        }
    }
    if (squarings)
        residue_square(x, x, squarings);
}

static int compute(struct guard *guard, mpz_t out, const mpz_t base, const mpz_t exponent,
                   const mpz_t factor, struct error *err)
{
    struct residue *x = residue_new(guard->ring, err);
    struct residue *y = x ? residue_new(guard->ring, err) : NULL;
    struct multiplicand *spare = y ? multiplicand_new(guard->ring, err) : NULL;
    int rc = -1;
    if (spare) {
        residue_set(x, base);
        power_raise(x, exponent, spare);
        residue_set(y, factor);
        residue_multiply(x, x, y);
        rc = residue_get(out, x, err) < 0 ? -1 : guard_wait(guard, err);
    }
    residue_free(x);
    residue_free(y);
    multiplicand_free(spare);
    return rc;
}

int power_times(struct guard *guard, mpz_t out, const mpz_t base, const mpz_t exponent,
                const mpz_t factor, struct error *err)
{
    mpz_t runs[2];
    mpz_inits(runs[0], runs[1], NULL);
    int rc = 0;
    while (rc == 0) {
        for (int i = 0; i < 2 && rc == 0; i++)
            rc = compute(guard, runs[i], base, exponent, factor, err);
        if (rc < 0 || (guard->health != RING_INEXACT && mpz_cmp(runs[0], runs[1]) == 0))
            break;
        rc = guard_fail(guard, FAULT_MISMATCH, 0, err);
    }
    mpz_swap(out, runs[0]);
    mpz_clears(runs[0], runs[1], NULL);
    if (rc < 0 || guard_pass(guard, UINT64_MAX, err) < 0)
        return -1;
    if (mpz_sgn(out) == 0)
        error_set(err, ERROR_DEVICE, "a power of a residue came out as zero");
    return mpz_sgn(out);
}
