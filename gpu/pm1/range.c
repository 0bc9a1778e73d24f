#include "gpu/pm1/range.h"

#include <sys/param.h>

#include "base/memory.h"
#include "gpu/number/primes.h"

enum { MULTIPLIER = 13 };
static const unsigned stride_primes[] = {2, 3, 5, 7, 11};

/* The primes with a position that, times `multiplier`, lie above `from` are those above this. */
static uint64_t primes_start(const struct prime_range *range, uint64_t from, uint64_t multiplier)
{
    return MAX(from / multiplier, MAX(range->start, MULTIPLIER - 1));
}

uint64_t range_origin(const struct prime_range *range)
{
    return MAX(range->start, range->end / MULTIPLIER);
}

void range_visit(const struct prime_range *range, uint64_t from, uint64_t to,
                 void (*visit)(void *context, uint64_t position), void *context)
{
    for (uint64_t m = 1; to / m > range->start; m *= MULTIPLIER) {
        struct primes *primes = primes_open(primes_start(range, from, m), to / m);
        for (uint64_t q = primes_next(primes); q; q = primes_next(primes))
            visit(context, q * m);
        primes_close(primes);
    }
}

double range_count(const struct prime_range *range, uint64_t from, uint64_t to)
{
    double count = 0;
    for (uint64_t m = 1; to / m > range->start; m *= MULTIPLIER)
        count += primes_estimate((double)primes_start(range, from, m), (double)to / (double)m);
    return count;
}

uint64_t range_bound(const struct prime_range *range, uint64_t done)
{
    if (done == range_origin(range)) /* not even the primes without a position */
        return range->start;
    uint64_t bound = range->end;
    for (uint64_t m = 1; range->end / m > range->start; m *= MULTIPLIER)
        if (primes_start(range, done, m) < range->end / m)
            bound = primes_start(range, done, m);
    return bound;
}

static bool is_stride(unsigned n)
{
    for (size_t i = 0; i < COUNT_OF(stride_primes); i++)
        while (n % stride_primes[i] == 0)
            n /= stride_primes[i];
    return n == 1;
}

unsigned stride_after(unsigned stride)
{
    for (unsigned n = stride + 6; n <= STRIDE_MAX; n += 6)
        if (is_stride(n))
            return n;
    return 0;
}

bool stride_admits(unsigned stride, unsigned n)
{
    for (size_t i = 0; i < COUNT_OF(stride_primes); i++)
        if (stride % stride_primes[i] == 0 && n % stride_primes[i] == 0)
            return false;
    return true;
}

unsigned stride_classes(unsigned stride)
{
    unsigned classes = stride;
    for (size_t i = 0; i < COUNT_OF(stride_primes); i++)
        if (stride % stride_primes[i] == 0)
            classes -= classes / stride_primes[i];
    return classes;
}
