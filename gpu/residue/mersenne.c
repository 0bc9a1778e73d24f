#include "gpu/residue/mersenne.h"

#include "protocol/product.h"

void mersenne_number(mpz_t m, uint64_t p)
{
    mpz_set_ui(m, 0);
    mpz_setbit(m, p);
    mpz_sub_ui(m, m, 1);
}

void mersenne_reduce(mpz_t x, uint64_t p)
{
    /* As 2^p = 1, the bits from p upwards add to those below. */
    mpz_t high;
    mpz_init(high);
    while (mpz_sgn(x) < 0 || mpz_sizeinbase(x, 2) > p) {
        mpz_fdiv_q_2exp(high, x, p);
        mpz_fdiv_r_2exp(x, x, p);
        mpz_add(x, x, high);
    }
    mpz_clear(high);
    if (mpz_scan0(x, 0) == p)
        mpz_set_ui(x, 0);
}

/* For 0 <= x < M and bits < p. No carry joins the two parts, so no flipped bit can hide in one. */
static void rotate(mpz_t rotated, const mpz_t x, uint64_t bits, uint64_t p)
{
    mpz_t wrapped;
    mpz_init(wrapped);
    mpz_fdiv_q_2exp(wrapped, x, p - bits);
    mpz_fdiv_r_2exp(rotated, x, p - bits);
    mpz_mul_2exp(rotated, rotated, bits);
    mpz_ior(rotated, rotated, wrapped);
    mpz_clear(wrapped);
}

void mersenne_shift(mpz_t x, uint64_t bits, uint64_t p)
{
    /* It is a rotation, so a flipped bit shows in the count of ones. */
    mersenne_reduce(x, p);
    mpz_t rotated;
    mpz_init(rotated);
    for (unsigned tries = 1;; tries++) {
        rotate(rotated, x, bits % p, p);
        if (mpz_popcount(rotated) == mpz_popcount(x))
            break;
        product_note_fault("a shift", tries);
    }
    mpz_swap(x, rotated);
    mpz_clear(rotated);
}

uint64_t mersenne_res64_unshifted(const mpz_t x, uint64_t shift, uint64_t p)
{
    uint64_t res64 = 0;
    for (unsigned bit = 0; bit < 64; bit++)
        res64 |= (uint64_t)mpz_tstbit(x, (shift + bit) % p) << bit;
    return res64;
}

uint64_t mersenne_shift_after(uint64_t shift, uint64_t squarings, uint64_t p)
{
    /* shift 2^squarings mod p. As p < 2^32, the products fit. */
    for (uint64_t power = 2; squarings; squarings /= 2, power = power * power % p)
        if (squarings % 2)
            shift = shift * power % p;
    return shift;
}

bool mersenne_is_congruent(const mpz_t x, long small, uint64_t p)
{
    mpz_t difference;
    mpz_init_set_si(difference, small);
    mpz_sub(difference, x, difference);
    mersenne_reduce(difference, p);
    bool is_zero = mpz_sgn(difference) == 0;
    mpz_clear(difference);
    return is_zero;
}
