#include "gpu/number/primes.h"

#include <math.h>
#include <primesieve.h>
#include <stdlib.h>

#include "base/memory.h"

/* primesieve 11 prefers primesieve_jump_to, which Ubuntu 22.04's version lacks. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

struct primes {
    primesieve_iterator iterator;
    uint64_t last; /* 0 once none is left */
};

struct primes *primes_open(uint64_t after, uint64_t last)
{
    struct primes *primes = memory_new(1, sizeof *primes);
    primesieve_init(&primes->iterator);
    primesieve_skipto(&primes->iterator, after, last);
    primes->last = after < last ? last : 0;
    return primes;
}

uint64_t primes_next(struct primes *primes)
{
    if (primes->last == 0)
        return 0;
    uint64_t prime = primesieve_next_prime(&primes->iterator);
    if (prime == PRIMESIEVE_ERROR) /* out of memory, which must not pass for the end */
        abort();
    if (prime <= primes->last)
        return prime;
    primes->last = 0;
    return 0;
}

void primes_close(struct primes *primes)
{
    primesieve_free_iterator(&primes->iterator);
    free(primes);
}

/* li(x), less its constant: ln ln x + the sum of (ln x)^n / (n n!). */
static double logarithmic_integral(double x)
{
    double ln = log(x), sum = log(ln), power = 1;
    for (int n = 1; power > 1e-12 * sum; n++) {
        power *= ln / n;
        sum += power / n;
    }
    return sum;
}

double primes_estimate(double after, double last)
{
    after = fmax(after, 3);
    return last > after ? logarithmic_integral(last) - logarithmic_integral(after) : 0;
}
