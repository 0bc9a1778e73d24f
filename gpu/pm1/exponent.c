#include "gpu/pm1/exponent.h"

#include <sys/param.h>

#include "gpu/number/smooth.h"

uint64_t stage1_leg_end(uint64_t from, uint64_t b1)
{
    return MIN(b1, from + (from ? LATER_LEG_MAX : FIRST_LEG_MAX));
}

void stage1_exponent(mpz_t e, uint64_t p, uint64_t from, uint64_t to)
{
    smooth_multiplier(e, from ? 1 : 2 * p, from, to);
}
