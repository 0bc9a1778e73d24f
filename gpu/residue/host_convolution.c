/* Kronecker's substitution: with X a power of two that exceeds every coefficient of the product, a
 * product of polynomials is one product of integers. */
#include "gpu/residue/host_convolution.h"

#include <sys/param.h>

#include "gpu/residue/backend.h"
#include "gpu/residue/mersenne.h"
#include "protocol/product.h"

static mpz_ptr coefficient(const struct stretch *stretch, size_t problem, size_t i)
{
    const struct batch x = stretch_members(stretch, problem);
    return x.store->numbers[batch_index(x, i)];
}

/* Each coefficient gets so many limbs. */
static void pack(mpz_t packed, const struct sequence *sequence, size_t problem, size_t limbs)
{
    const mp_size_t size = (mp_size_t)(sequence->count * limbs);
    mp_limb_t *to = mpz_limbs_write(packed, size);
    mpn_zero(to, size);
    for (size_t s = 0; s < sequence->stretches; s++)
        for (size_t i = 0; i < sequence->stretch[s].count; i++, to += limbs) {
            mpz_srcptr value = coefficient(&sequence->stretch[s], problem, i);
            mpn_copyi(to, mpz_limbs_read(value), (mp_size_t)mpz_size(value));
        }
    mpz_limbs_finish(packed, size);
}

static void add_coefficient(mpz_t sum, const mpz_t packed, size_t degree, size_t limbs)
{
    const size_t from = MIN(degree * limbs, mpz_size(packed));
    const size_t size = MIN(limbs, mpz_size(packed) - from);
    mpz_t view;
    mpz_add(sum, sum, mpz_roinit_n(view, mpz_limbs_read(packed) + from, (mp_size_t)size));
}

static void unpack(const struct convolution *convolution, size_t problem, const mpz_t packed,
                   size_t limbs, uint64_t exponent)
{
    const struct sequence *out = &convolution->out;
    size_t degree = convolution->first;
    mpz_t sum;
    mpz_init(sum);
    for (size_t s = 0; s < out->stretches; s++)
        for (size_t i = 0; i < out->stretch[s].count; i++, degree++) {
            mpz_set_ui(sum, 0);
            add_coefficient(sum, packed, degree, limbs);
            if (convolution->cycle)
                add_coefficient(sum, packed, degree + convolution->cycle, limbs);
            mersenne_reduce(sum, exponent);
            mpz_set(coefficient(&out->stretch[s], problem, i), sum);
        }
    mpz_clear(sum);
}

void host_convolve(struct ring *ring, const struct convolution *convolution)
{
    const size_t terms = MIN(convolution->a.count, convolution->b.count);
    const size_t bits = 2 * ring->exponent + (size_t)(64 - __builtin_clzll(terms));
    const size_t limbs = howmany(bits, GMP_NUMB_BITS);
    mpz_t a, b, product;
    mpz_inits(a, b, product, NULL);
    for (size_t problem = 0; problem < convolution_problems(convolution); problem++) {
        pack(a, &convolution->a, problem, limbs);
        pack(b, &convolution->b, problem, limbs);
        product_checked(product, a, b);
        unpack(convolution, problem, product, limbs, ring->exponent);
    }
    mpz_clears(a, b, product, NULL);
}
