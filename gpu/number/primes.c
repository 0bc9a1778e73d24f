#include "gpu/number/primes.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"

enum { WINDOW = 1 << 18 };

/* Flag i of the window stands for the odd number first + 2 i. */
struct primes {
    uint64_t first, last;
    size_t at, count;
    bool two_is_next;
    uint32_t *sievers; /* the odd primes up to the root of `last` */
    size_t siever_count;
    bool composite[WINDOW];
};

static void find_sievers(struct primes *primes)
{
    size_t root = (size_t)sqrt((double)primes->last) + 1;
    bool *composite = memory_new(root + 1, sizeof *composite);
    primes->sievers = memory_new(root / 2 + 1, sizeof *primes->sievers);
    for (size_t n = 3; n <= root; n += 2) {
        if (composite[n])
            continue;
        primes->sievers[primes->siever_count++] = (uint32_t)n;
        for (size_t multiple = n * n; multiple <= root; multiple += 2 * n)
            composite[multiple] = true;
    }
    free(composite);
}

static bool sieve_next_window(struct primes *primes)
{
    primes->first += 2 * primes->count;
    primes->at = primes->count = 0;
    if (primes->first > primes->last)
        return false;
    uint64_t left = (primes->last - primes->first) / 2 + 1;
    primes->count = MIN(left, WINDOW);

    memset(primes->composite, 0, primes->count);
    for (size_t s = 0; s < primes->siever_count; s++) {
        uint64_t q = primes->sievers[s];
        uint64_t cofactor = ((primes->first + q - 1) / q) | 1;
        uint64_t multiple = q * MAX(cofactor, q);
        for (uint64_t i = (multiple - primes->first) / 2; i < primes->count; i += q)
            primes->composite[i] = true;
    }
    return true;
}

struct primes *primes_open(uint64_t after, uint64_t last)
{
    struct primes *primes = memory_new(1, sizeof *primes);
    primes->two_is_next = after < 2 && last >= 2;
    primes->first = after < 2 ? 3 : (after + 1) | 1;
    primes->last = last;
    find_sievers(primes);
    return primes;
}

uint64_t primes_next(struct primes *primes)
{
    if (primes->two_is_next) {
        primes->two_is_next = false;
        return 2;
    }
    while (primes->at < primes->count || sieve_next_window(primes)) {
        size_t i = primes->at++;
        if (!primes->composite[i])
            return primes->first + 2 * i;
    }
    return 0;
}

void primes_close(struct primes *primes)
{
    free(primes->sievers);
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
