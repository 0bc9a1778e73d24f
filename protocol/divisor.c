#include "protocol/divisor.h"

bool divides_mersenne(const mpz_t divisor, uint64_t exponent)
{
    mpz_t power;
    mpz_init_set_ui(power, 2);
    mpz_powm_ui(power, power, exponent, divisor);
    bool divides = mpz_cmp_ui(power, 1) == 0;
    mpz_clear(power);
    return divides;
}
