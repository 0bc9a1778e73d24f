/* gaussian.h: the Gaussian integers mod M = 2^61 - 1 on the host, for the integer transform's
 * constants. They are the field GF(M^2), as -1 has no square root mod M. */
#pragma once

#include <stdint.h>

#define M61 ((UINT64_C(1) << 61) - 1)

/* The odd orders of roots that the transform can use. They divide M - 1, so the roots are real. */
enum { GAUSSIAN_ODD_ORDERS = 3 * 3 * 5 * 5 * 7 };

struct gaussian {
    uint64_t re, im; /* below M */
};

struct gaussian gaussian_add(struct gaussian a, struct gaussian b);
struct gaussian gaussian_mul(struct gaussian a, struct gaussian b);

/* a / n, for 0 < n < M. */
struct gaussian gaussian_divide(struct gaussian a, uint64_t n);

/* The k-th power of the n-th root of unity, for n that divides 2^32 GAUSSIAN_ODD_ORDERS. The roots
 * are powers of one another: the fourth is i, and the eighth (1 + i) 2^30. */
struct gaussian gaussian_root(uint64_t k, uint64_t n);

/* A factor in the form of the Root in kernels/integer.cl. */
struct gaussian_limbs {
    int32_t gap_low, gap_high, im_low, im_high;
};

struct gaussian_limbs gaussian_to_limbs(struct gaussian a);
struct gaussian gaussian_from_limbs(struct gaussian_limbs limbs);
