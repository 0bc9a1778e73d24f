#include "gpu/residue/transform/exercise.h"

void exercise_number(mpz_t number, uint64_t bits)
{
    const mp_size_t count = (mp_size_t)(bits / GMP_NUMB_BITS);
    mp_limb_t *limbs = mpz_limbs_write(number, count);
    mp_limb_t state = 0x9e3779b97f4a7c15; /* of Marsaglia's xorshift */
    for (mp_size_t i = 0; i < count; i++) {
        state ^= state << 13;
        state ^= state >> 7;
        state ^= state << 17;
        limbs[i] = state;
    }
    mpz_limbs_finish(number, count);
}

int exercise_fill(struct sweeps *sweeps, struct batch x, mpz_t *value, struct error *err)
{
    if (sweeps_import(sweeps, batch_member(x, 0), value, err) < 0)
        return -1;
    if (x.count == 1)
        return 0;
    return sweeps_copy(sweeps, batch_part(x, 1, x.count - 1), batch_spaced(x, 0, x.count - 1, 0),
                       err);
}

int exercise_square(struct sweeps *sweeps, struct batch x, unsigned times, struct error *err)
{
    for (unsigned i = 0; i < times; i++)
        if (sweeps_square(sweeps, x, false, NOTHING_MORE, err) < 0)
            return -1;
    return 0;
}
