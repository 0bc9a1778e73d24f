#include "gpu/pm1/range.h"

#include <sys/param.h>

#include "base/memory.h"
#include "gpu/number/primes.h"

static const unsigned multipliers[] = {11, 13, 17, 19, 23};

unsigned range_multiplier_beside(uint64_t n)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(multipliers) && n % multipliers[i] == 0)
        i++;
    return multipliers[i];
}

bool range_is_multiplier(uint64_t n)
{
    for (size_t i = 0; i < COUNT_OF(multipliers); i++)
        if (n == multipliers[i])
            return true;
    return false;
}

/* The primes with a position that, times `multiplier`, lie above `from` are those above this. */
static uint64_t primes_start(const struct prime_range *range, uint64_t from, uint64_t multiplier)
{
    return MAX(from / multiplier, MAX(range->start, LAST_STRIDE_PRIME));
}

uint64_t range_origin(const struct prime_range *range)
{
    return MAX(range->start, range->end / range->multiplier);
}

void range_visit(const struct prime_range *range, uint64_t from, uint64_t to,
                 void (*visit)(void *context, uint64_t position), void *context)
{
    for (uint64_t m = 1; to / m > range->start; m *= range->multiplier) {
        struct primes *primes = primes_open(primes_start(range, from, m), to / m);
        for (uint64_t q = primes_next(primes); q; q = primes_next(primes))
            visit(context, q * m);
        primes_close(primes);
    }
}

double range_count(const struct prime_range *range, uint64_t from, uint64_t to)
{
    double count = 0;
    for (uint64_t m = 1; to / m > range->start; m *= range->multiplier)
        count += primes_estimate((double)primes_start(range, from, m), (double)to / (double)m);
    return count;
}

uint64_t range_bound(const struct prime_range *range, uint64_t done)
{
    if (done == range_origin(range)) /* not even the primes without a position */
        return range->start;
    uint64_t bound = range->end;
    for (uint64_t m = 1; range->end / m > range->start; m *= range->multiplier)
        if (primes_start(range, done, m) < range->end / m)
            bound = primes_start(range, done, m);
    return bound;
}
