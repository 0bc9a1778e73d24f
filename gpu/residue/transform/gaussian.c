#include "gpu/residue/transform/gaussian.h"

#include <pthread.h>

__extension__ typedef unsigned __int128 uint128;

enum { ORDER_BYTES = 6 };

/* The roots of unity mod one prime, as the powers of a generator. */
struct roots {
    uint64_t prime, order;
    struct gaussian generator;
    struct gaussian powers[ORDER_BYTES][256]; /* generator^(k 256^byte) */
};

/* The generators are 4 + i and 2 + i, to the power (prime^2 - 1) / order. */
static struct roots m61_roots = {
    M61, (uint64_t)M61_ODD_ORDERS << 32, {0x5fbd5dd2434774, 0x8521892f6b0040f}};
static struct roots m31_roots = {M31, (uint64_t)M31_ODD_ORDERS << 31, {0x16d37d6f, 0x161549f9}};

static uint64_t real_mul(uint64_t prime, uint64_t a, uint64_t b)
{
    const uint128 product = (uint128)a * b;
    const int bits = 64 - __builtin_clzll(prime);
    const uint64_t sum = ((uint64_t)product & prime) + (uint64_t)(product >> bits);
    return sum < prime ? sum : sum - prime;
}

static struct gaussian scaled(uint64_t prime, struct gaussian a, uint64_t real)
{
    return (struct gaussian){real_mul(prime, a.re, real), real_mul(prime, a.im, real)};
}

struct gaussian gaussian_add(uint64_t prime, struct gaussian a, struct gaussian b)
{
    return (struct gaussian){(a.re + b.re) % prime, (a.im + b.im) % prime};
}

struct gaussian gaussian_mul(uint64_t prime, struct gaussian a, struct gaussian b)
{
    const struct gaussian times_i = {prime - a.im, a.re};
    return gaussian_add(prime, scaled(prime, a, b.re), scaled(prime, times_i, b.im));
}

struct gaussian gaussian_divide(uint64_t prime, struct gaussian a, uint64_t n)
{
    /* The inverse is n^(prime - 2), by Fermat. */
    for (uint64_t rest = prime - 2; rest && n != 1; rest /= 2, n = real_mul(prime, n, n))
        if (rest % 2)
            a = scaled(prime, a, n);
    return a;
}

/* conj(1 / a) is a over its norm. */
struct gaussian gaussian_dual(uint64_t prime, struct gaussian a, uint64_t divisor)
{
    const uint64_t norm = (real_mul(prime, a.re, a.re) + real_mul(prime, a.im, a.im)) % prime;
    return gaussian_divide(prime, a, real_mul(prime, norm, divisor));
}

static void tabulate_powers(struct roots *roots)
{
    struct gaussian base = roots->generator;
    for (int byte = 0; byte < ORDER_BYTES; byte++) {
        struct gaussian power = {1, 0};
        for (int k = 0; k < 256; k++, power = gaussian_mul(roots->prime, power, base))
            roots->powers[byte][k] = power;
        base = power;
    }
}

static void tabulate_all_powers(void)
{
    tabulate_powers(&m61_roots);
    tabulate_powers(&m31_roots);
}

struct gaussian gaussian_root(uint64_t prime, uint64_t k, uint64_t n)
{
    static pthread_once_t tabulated = PTHREAD_ONCE_INIT;
    pthread_once(&tabulated, tabulate_all_powers);
    const struct roots *roots = prime == M61 ? &m61_roots : &m31_roots;
    struct gaussian root = {1, 0};
    uint64_t rest = k % n * (roots->order / n);
    for (int byte = 0; rest; byte++, rest /= 256)
        root = gaussian_mul(prime, root, roots->powers[byte][rest % 256]);
    return root;
}

/* Adding this makes both limbs of a number start from zero. */
static const int32_t LOW_BIAS = 1 << 29, HIGH_BIAS = 1 << 30;
static const uint64_t BIAS = (UINT64_C(1) << 60) + (1 << 29);

struct gaussian_limbs gaussian_to_limbs(struct gaussian a)
{
    a = gaussian_add(M61, scaled(M61, a, 1 << 30), (struct gaussian){BIAS, BIAS});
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
    const uint64_t im = from_limbs(limbs.im_low, limbs.im_high);
    return scaled(M61, (struct gaussian){re, im}, UINT64_C(1) << 31);
}

static int32_t doubled(uint64_t x)
{
    const int64_t centred = (int64_t)((x + M31 / 2) % M31) - (int64_t)(M31 / 2);
    return (int32_t)(2 * centred);
}

struct gaussian_doubled gaussian_to_doubled(struct gaussian a)
{
    return (struct gaussian_doubled){doubled(a.re), doubled(a.im)};
}

struct gaussian gaussian_from_doubled(struct gaussian_doubled doubled)
{
    const int64_t m = M31;
    return (struct gaussian){(uint64_t)((doubled.re / 2 + m) % m),
                             (uint64_t)((doubled.im / 2 + m) % m)};
}
