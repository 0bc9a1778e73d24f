#include "gpu/pm1/sumset.h"

/* A progression of length ab is the sum of one of length a and one of length b. */
static void add_progression(struct sumset *sumset, uint64_t step, unsigned length)
{
    sumset->size *= length;
    sumset->reach += step / 2 * (length - 1);
    for (unsigned prime = 2; length > 1; prime++) {
        for (; length % prime == 0; length /= prime) {
            size_t at = sumset->count++;
            for (; at > 0 && sumset->progressions[at - 1].length < prime; at--)
                sumset->progressions[at] = sumset->progressions[at - 1];
            sumset->progressions[at] = (struct progression){step, prime};
            step *= prime;
        }
    }
}

struct sumset sumset_of(unsigned wheel, unsigned turns)
{
    struct sumset sumset = {.stride = (uint64_t)wheel * turns, .size = 1};
    unsigned rest = wheel / 2;
    for (unsigned q = 3; rest > 1; q += 2) {
        if (rest % q == 0) {
            add_progression(&sumset, 2 * (uint64_t)(wheel / q), q - 1);
            rest /= q;
        }
    }
    add_progression(&sumset, wheel, turns);
    return sumset;
}

/* No value below 0 is needed: value -1 - k is value k again, as x^-m - 1 is as good as x^m - 1. */
uint64_t sumset_first_value(const struct sumset *sumset, uint64_t from)
{
    uint64_t shifted = from + sumset->stride / 2;
    if (shifted < sumset->reach)
        return 0;
    return (shifted - sumset->reach) / sumset->stride;
}

uint64_t sumset_end_value(const struct sumset *sumset, uint64_t to)
{
    return (to + sumset->stride / 2 + sumset->reach) / sumset->stride;
}

uint64_t sumset_covered(const struct sumset *sumset, uint64_t k)
{
    uint64_t middle = k * sumset->stride + sumset->stride / 2;
    if (middle <= sumset->reach)
        return 0;
    return middle - sumset->reach - 1;
}
