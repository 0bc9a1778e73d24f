#include "gpu/residue/transform/words.h"

#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"

_Static_assert(GMP_NUMB_BITS == 64, "limbs have 64 bits");

extern const char words_cl[];

enum { RUN = 16 };

struct kernel *words_build(struct launcher *launcher, const char *name, struct error *err)
{
    char *source = memory_printf("#define RUN %d\n%s", RUN, words_cl);
    struct kernel *kernel = launcher->build(launcher, source, name, MAX_REGISTERS, err);
    free(source);
    return kernel;
}

uint64_t words_runs(struct layout layout)
{
    return layout.exponent / 64 / RUN + 1;
}

uint64_t words_packed_size(struct layout layout)
{
    return words_runs(layout) * (RUN + 1) * sizeof(mp_limb_t);
}

void *words_packed_room(mpz_t value, struct layout layout)
{
    return mpz_limbs_write(value, (mp_size_t)(words_packed_size(layout) / sizeof(mp_limb_t)));
}

void words_finish_number(mpz_t value, struct layout layout, void *packed)
{
    const uint64_t runs = words_runs(layout);
    mp_limb_t *limbs = packed, carry = 0; /* signed, but any words may wrap it */
    for (uint64_t i = 0; i < runs; i++) {
        mp_limb_t *run = limbs + RUN * i;
        carry = (int64_t)carry < 0 ? -mpn_sub_1(run, run, RUN, -carry)
                                   : mpn_add_1(run, run, RUN, carry);
        carry += limbs[RUN * runs + i];
    }
    mpz_limbs_finish(value, (mp_size_t)(RUN * runs));

    /* The last carry wraps round, as 2^p = 1. */
    mpz_t wrapped;
    mpz_init_set_si(wrapped, (int64_t)carry);
    mpz_mul_2exp(wrapped, wrapped, runs * RUN * 64 - layout.exponent);
    mpz_add(value, value, wrapped);
    mpz_clear(wrapped);
    mersenne_reduce(value, layout.exponent);
}
