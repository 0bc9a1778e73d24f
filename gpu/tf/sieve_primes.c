#include "gpu/tf/sieve_primes.h"

#include <math.h>
#include <pthread.h>

#include "gpu/number/primes.h"

enum { PRIMES_BELOW_2_28 = 14630843, EXACT_DENSITY_LIMIT = 1 << 18 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t table[PRIMES_BELOW_2_28]; /* takes memory only as it is filled */
static unsigned filled, reach = SIEVE_FIRST_PRIME - 1;

unsigned sieve_primes_count(unsigned limit)
{
    pthread_mutex_lock(&lock);
    if (limit > reach) {
        struct primes *primes = primes_open(reach, limit);
        for (uint64_t q; (q = primes_next(primes));)
            table[filled++] = q;
        primes_close(primes);
        reach = limit;
    }
    unsigned low = 0, high = filled;
    pthread_mutex_unlock(&lock);

    while (low < high) {
        unsigned middle = (low + high) / 2;
        if (table[middle] <= limit)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double sieve_primes_density(unsigned limit)
{
    /* By Mertens' theorem, the product falls as 1 / ln(limit). */
    unsigned exact = limit < EXACT_DENSITY_LIMIT ? limit : EXACT_DENSITY_LIMIT;
    double density = exact < limit ? log(exact) / log(limit) : 1;
    for (unsigned i = sieve_primes_count(exact); i--;)
        density *= 1 - 1.0 / table[i];
    return density;
}

const uint32_t *sieve_primes(void)
{
    return table;
}
