#include "gpu/residue/transform/words.h"

#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"

_Static_assert(GMP_NUMB_BITS == 64, "limbs have 64 bits");

extern const char words_cl[];

enum { STRIP = 16 };

struct kernel *words_build(struct launcher *launcher, const char *name, struct error *err)
{
    char *source = memory_printf("#define STRIP %d\n%s", STRIP, words_cl);
    struct kernel *kernel = launcher->build(launcher, source, name, MAX_REGISTERS, err);
    free(source);
    return kernel;
}

uint64_t words_strips(struct layout layout)
{
    return layout.exponent / 64 / STRIP + 1;
}

uint64_t words_packed_size(struct layout layout)
{
    return words_strips(layout) * (STRIP + 1) * sizeof(mp_limb_t);
}

void *words_packed_room(mpz_t value, struct layout layout)
{
    return mpz_limbs_write(value, (mp_size_t)(words_packed_size(layout) / sizeof(mp_limb_t)));
}

void words_finish_number(mpz_t value, struct layout layout, void *packed)
{
    const uint64_t strips = words_strips(layout);
    mp_limb_t *limbs = packed, carry = 0; /* signed, but any words may wrap it */
    for (uint64_t i = 0; i < strips; i++) {
        mp_limb_t *strip = limbs + STRIP * i;
        carry = (int64_t)carry < 0 ? -mpn_sub_1(strip, strip, STRIP, -carry)
                                   : mpn_add_1(strip, strip, STRIP, carry);
        carry += limbs[STRIP * strips + i];
    }
    mpz_limbs_finish(value, (mp_size_t)(STRIP * strips));

    /* The last carry wraps round, as 2^p = 1. */
    mpz_t wrapped;
    mpz_init_set_si(wrapped, (int64_t)carry);
    mpz_mul_2exp(wrapped, wrapped, strips * STRIP * 64 - layout.exponent);
    mpz_add(value, value, wrapped);
    mpz_clear(wrapped);
    mersenne_reduce(value, layout.exponent);
}
