/* multiplier.h: the calls of edwards.h that multiply a point by a number, or by its negative.
 *
 * They fill a table with P, 3 P, 5 P and so on, and then take the number's signed digits from the
 * top. With 2^(w - 2) entries, one bit in w + 1 needs an addition. From the first call on, entry 0
 * holds P. */
#pragma once

#include "gpu/ecm/edwards.h"

enum { MULTIPLIER_MOST_ENTRIES = 512 };

struct calls {
    struct call *list; /* the caller frees it */
    size_t count;
};

/* For a number above 0, and a table of at most so many entries. */
struct calls multiplier_calls(const mpz_t number, size_t most_entries);

/* For a number of so many bits: the entries that it uses, and about its cost in products. */
size_t multiplier_entries(double bits, size_t most_entries);
double multiplier_cost(double bits, size_t most_entries);
