/* power.h: powers of a residue. */
#pragma once

#include "gpu/checked/guard.h"
#include "gpu/residue/batch.h"

/* x = x^exponent, for an exponent >= 1, where `base` holds the same value as x. */
void power_raise(struct residue *x, const struct multiplicand *base, const mpz_t exponent);
void power_raise_batch(struct batch x, struct batch bases, const mpz_t exponent);

/* out = base^exponent factor mod M, computed on the device until two runs agree. It may be one of
 * the inputs. Returns 1, or -1; or 0, with the error set, if the value is 0. */
int power_times(struct guard *guard, mpz_t out, const mpz_t base, const mpz_t exponent,
                const mpz_t factor, struct error *err);

/* The same for up to two bases, side by side if the ring takes batches. It returns 0 if any is 0.
 */
enum { POWERS_MAX = 2 };

struct power {
    mpz_ptr out;
    mpz_srcptr base, factor;
};

int power_times_each(struct guard *guard, const struct power *powers, size_t count,
                     const mpz_t exponent, struct error *err);
