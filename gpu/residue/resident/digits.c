#include "gpu/residue/resident/digits.h"

#include "gpu/residue/mersenne.h"

__extension__ typedef __int128 int128;
__extension__ typedef unsigned __int128 uint128;

/* Goes through the words' sizes without dividing. `phase` is as word_phase gives it. */
struct sizes {
    unsigned short_bits, surplus, length, phase;
};

static struct sizes first_size(struct layout layout)
{
    return (struct sizes){(unsigned)(layout.exponent / layout.length),
                          (unsigned)(layout.exponent % layout.length), (unsigned)layout.length, 0};
}

static unsigned next_size(struct sizes *sizes)
{
    const bool is_long = sizes->phase < sizes->surplus;
    sizes->phase += (is_long ? sizes->length : 0) - sizes->surplus;
    return sizes->short_bits + is_long;
}

void digits_from_number(int32_t *words, struct layout layout, const mpz_t value)
{
    struct sizes sizes = first_size(layout);
    uint128 rest = 0;
    unsigned held = 0;
    mp_size_t limb = 0;
    for (uint64_t i = 0; i < layout.length; i++) {
        const unsigned bits = next_size(&sizes);
        if (held < bits) {
            rest |= (uint128)mpz_getlimbn(value, limb++) << held;
            held += GMP_NUMB_BITS;
        }
        words[i] = (int32_t)((uint32_t)rest & ((1u << bits) - 1));
        rest >>= bits;
        held -= bits;
    }
}

void digits_to_number(mpz_t value, struct layout layout, const int32_t *words)
{
    const mp_size_t count = (mp_size_t)(layout.exponent / GMP_NUMB_BITS) + 2;
    mp_limb_t *limbs = mpz_limbs_write(value, count);
    struct sizes sizes = first_size(layout);
    int128 rest = 0;
    unsigned shift = 0;
    uint64_t i = 0;
    for (mp_size_t limb = 0; limb < count; limb++) {
        for (; i < layout.length && shift < GMP_NUMB_BITS; shift += next_size(&sizes))
            rest += words[i++] * ((int128)1 << shift);
        limbs[limb] = (mp_limb_t)rest;
        rest >>= GMP_NUMB_BITS;
        shift -= GMP_NUMB_BITS;
    }
    /* The limbs are in two's complement. */
    if (rest < 0)
        mpn_neg(limbs, limbs, count);
    mpz_limbs_finish(value, rest < 0 ? -count : count);
    mersenne_reduce(value, layout.exponent);
}
