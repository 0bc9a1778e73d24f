/* gaussian.h: the Gaussian integers mod a Mersenne prime on the host, for the integer transforms'
 * constants. They are a field, as -1 has no square root mod such a prime. */
#pragma once

#include <stdint.h>

#define M61 ((UINT64_C(1) << 61) - 1)
#define M31 ((UINT64_C(1) << 31) - 1)

/* The odd orders of roots that the transforms use. They divide the prime less 1, so the roots are
 * real. */
enum { M61_ODD_ORDERS = 3 * 3 * 5 * 5 * 7, M31_ODD_ORDERS = 3 * 3 * 7 };

struct gaussian {
    uint64_t re, im; /* below the prime, which is M61 or M31 */
};

struct gaussian gaussian_add(uint64_t prime, struct gaussian a, struct gaussian b);
struct gaussian gaussian_mul(uint64_t prime, struct gaussian a, struct gaussian b);

/* a / n, for 0 < n < prime. */
struct gaussian gaussian_divide(uint64_t prime, struct gaussian a, uint64_t n);

/* conj(1 / a) / divisor. */
struct gaussian gaussian_dual(uint64_t prime, struct gaussian a, uint64_t divisor);

/* The k-th power of the n-th root of unity, for n that divides 2^31 times the prime's odd orders.
 * The roots are powers of one another: the fourth is i, and the eighth (1 + i) / sqrt(2), which is
 * (1 + i) 2^30 mod M61 and (1 + i) 2^15 mod M31. */
struct gaussian gaussian_root(uint64_t prime, uint64_t k, uint64_t n);

/* A factor mod M61, in the form of the Root in kernels/integer.cl. */
struct gaussian_limbs {
    int32_t gap_low, gap_high, im_low, im_high;
};

struct gaussian_limbs gaussian_to_limbs(struct gaussian a);
struct gaussian gaussian_from_limbs(struct gaussian_limbs limbs);

/* A factor mod M31, in the form of the Root in kernels/m31.cl. */
struct gaussian_doubled {
    int32_t re, im;
};

struct gaussian_doubled gaussian_to_doubled(struct gaussian a);
struct gaussian gaussian_from_doubled(struct gaussian_doubled doubled);
