#include "gpu/residue/transform/words.h"

#include "gpu/residue/mersenne.h"

_Static_assert(GMP_NUMB_BITS == 64, "limbs have 64 bits");

/* Steps through the sizes of the words without dividing. */
struct sizes {
    uint64_t phase, length, spare;
    unsigned small;
};

static struct sizes sizes_of(struct layout layout)
{
    return (struct sizes){0, layout.length, layout.exponent % layout.length,
                          (unsigned)(layout.exponent / layout.length)};
}

static inline unsigned next_size(struct sizes *sizes)
{
    const unsigned big = sizes->phase < sizes->spare;
    sizes->phase += (big ? sizes->length : 0) - sizes->spare;
    return sizes->small + big;
}

void words_from_number(int64_t *words, struct layout layout, const mpz_t value)
{
    struct sizes sizes = sizes_of(layout);
    int64_t carry = 0;
    for (uint64_t i = 0, start = 0; i < layout.length; i++) {
        const unsigned size = next_size(&sizes), shift = start % 64;
        const mp_size_t limb = (mp_size_t)(start / 64);
        const uint64_t bits = mpz_getlimbn(value, limb) >> shift | mpz_getlimbn(value, limb + 1)
                                                                       << 1 << (63 - shift);
        const int64_t range = (int64_t)1 << size,
                      word = (int64_t)(bits & (uint64_t)(range - 1)) + carry;
        carry = (word + range / 2) >> size;
        words[i] = word - carry * range;
        start += size;
    }
    words[0] += carry;
}

void words_to_number(mpz_t value, struct layout layout, const int64_t *words)
{
    const mp_size_t count = (mp_size_t)(layout.exponent / 64 + 1);
    mp_limb_t *limbs = mpz_limbs_write(value, count + 2), limb = 0;
    struct sizes sizes = sizes_of(layout);
    uint64_t carry = 0; /* signed, but any words may wrap it */
    unsigned filled = 0;
    for (uint64_t i = 0; i < layout.length; i++) {
        const unsigned size = next_size(&sizes);
        carry += (uint64_t)words[i];
        const uint64_t digit = carry & (((uint64_t)1 << size) - 1);
        carry = (uint64_t)((int64_t)carry >> size);

        /* Written each time, and moved past when full: a branch here would be mispredicted. */
        *limbs = limb |= digit << filled;
        filled += size;
        const unsigned full = filled / 64;
        filled %= 64;
        limbs += full;
        limb = full ? digit >> (size - filled) : limb;
    }
    *limbs = limb;
    mpz_limbs_finish(value, count);

    if ((int64_t)carry < 0)
        mpz_sub_ui(value, value, -carry);
    else
        mpz_add_ui(value, value, carry);
    mersenne_reduce(value, layout.exponent);
}
