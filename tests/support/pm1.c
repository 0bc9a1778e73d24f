#include "tests/support/pm1.h"

#include <limits.h>
#include <stdlib.h>

struct costs test_costs(size_t registers, bool has_sums)
{
    const uint64_t register_size = 60 << 20;
    return (struct costs){
        .square = 115e-6,
        .multiply_by = 135e-6,
        .difference = 150e-6,
        .prepare = 50e-6,
        .read = 1e-3,
        .full_batch = 1,
        .in_batch = 1,
        .alone = 1,
        .convolution = 115e-6,
        .register_size = register_size,
        .memory = registers * register_size,
        .largest_allocation = registers * register_size,
        .max_terms = has_sums ? UINT_MAX : 0,
    };
}

uint64_t test_random(uint64_t low, uint64_t high)
{
    static unsigned short seed[3] = {1, 2, 3};
    uint64_t bits = (uint64_t)nrand48(seed) << 31;
    return low + (bits | (uint64_t)nrand48(seed)) % (high - low + 1);
}

bool test_is_prime(uint64_t n)
{
    mpz_t number;
    mpz_init_set_ui(number, n);
    bool is_prime = mpz_probab_prime_p(number, 1) > 0;
    mpz_clear(number);
    return is_prime;
}
