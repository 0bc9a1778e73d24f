#include "gpu/residue/transform/gaussian.h"

#include <pthread.h>

__extension__ typedef unsigned __int128 uint128;

/* (4 + i)^((M^2 - 1) / ORDER), which has that order. */
static const struct gaussian GENERATOR = {0x5fbd5dd2434774, 0x8521892f6b0040f};
static const uint64_t ORDER = (uint64_t)GAUSSIAN_ODD_ORDERS << 32;

/* powers[byte][k] = GENERATOR^(k 256^byte). */
enum { ORDER_BYTES = 6 };
static struct gaussian powers[ORDER_BYTES][256];

static uint64_t real_mul(uint64_t a, uint64_t b)
{
    const uint128 product = (uint128)a * b;
    const uint64_t sum = ((uint64_t)product & M61) + (uint64_t)(product >> 61);
    return sum < M61 ? sum : sum - M61;
}

static struct gaussian scaled(struct gaussian a, uint64_t real)
{
    return (struct gaussian){real_mul(a.re, real), real_mul(a.im, real)};
}

struct gaussian gaussian_add(struct gaussian a, struct gaussian b)
{
    return (struct gaussian){(a.re + b.re) % M61, (a.im + b.im) % M61};
}

struct gaussian gaussian_mul(struct gaussian a, struct gaussian b)
{
    return gaussian_add(scaled(a, b.re), scaled((struct gaussian){M61 - a.im, a.re}, b.im));
}

struct gaussian gaussian_divide(struct gaussian a, uint64_t n)
{
    uint64_t inverse = 1; /* n^(M - 2), by Fermat */
    for (uint64_t rest = M61 - 2; rest && n != 1; rest /= 2, n = real_mul(n, n))
        inverse = rest % 2 ? real_mul(inverse, n) : inverse;
    return scaled(a, inverse);
}

static void tabulate_powers(void)
{
    struct gaussian base = GENERATOR;
    for (int byte = 0; byte < ORDER_BYTES; byte++) {
        struct gaussian power = {1, 0};
        for (int k = 0; k < 256; k++, power = gaussian_mul(power, base))
            powers[byte][k] = power;
        base = power;
    }
}

struct gaussian gaussian_root(uint64_t k, uint64_t n)
{
    static pthread_once_t tabulated = PTHREAD_ONCE_INIT;
    pthread_once(&tabulated, tabulate_powers);
    struct gaussian root = {1, 0};
    uint64_t rest = k % n * (ORDER / n);
    for (int byte = 0; rest; byte++, rest /= 256)
        root = gaussian_mul(root, powers[byte][rest % 256]);
    return root;
}

/* Adding this makes both limbs of a number start from zero. */
static const int32_t LOW_BIAS = 1 << 29, HIGH_BIAS = 1 << 30;
static const uint64_t BIAS = (UINT64_C(1) << 60) + (1 << 29);

struct gaussian_limbs gaussian_to_limbs(struct gaussian a)
{
    a = gaussian_add(scaled(a, 1 << 30), (struct gaussian){BIAS, BIAS});
    const int32_t re_low = (int32_t)(a.re % (1 << 30)), re_high = (int32_t)(a.re >> 30);
    const int32_t im_low = (int32_t)(a.im % (1 << 30)), im_high = (int32_t)(a.im >> 30);
    return (struct gaussian_limbs){re_low - im_low, re_high - im_high, im_low - LOW_BIAS,
                                   im_high - HIGH_BIAS};
}

static uint64_t from_limbs(int64_t low, int64_t high)
{
    return (uint64_t)(low + high * (1 << 30) + (int64_t)M61) % M61;
}

struct gaussian gaussian_from_limbs(struct gaussian_limbs limbs)
{
    const uint64_t re = from_limbs(limbs.gap_low + limbs.im_low, limbs.gap_high + limbs.im_high);
    return scaled((struct gaussian){re, from_limbs(limbs.im_low, limbs.im_high)}, UINT64_C(1)
                                                                                      << 31);
}
