/* parts.h: a divisor of 2^p - 1, cut into smaller ones on the host. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

#include "protocol/result.h"

enum { PARTS_MAX = 64 };

/* Their product never changes. */
struct parts {
    mpz_t part[PARTS_MAX];
    size_t count;
};

/* One part: the greatest common divisor of the value and the line's number, less the line's known
 * factors. No part if that is 1. It takes half a minute of one core at 140 million bits. */
void parts_of_gcd(struct parts *parts, const mpz_t value, const struct workline *line);
void parts_clear(struct parts *parts);

/* Cuts part i in two, if this is a divisor of it other than 1 and itself, and there is room. */
bool parts_cut(struct parts *parts, size_t i, const mpz_t divisor);

/* Cuts each part that is not prime by the divisors that `find` gives, while it gives any. */
void parts_split(struct parts *parts, bool (*find)(mpz_t divisor, const mpz_t n, const void *data),
                 const void *data);

void parts_sort(struct parts *parts);

/* Adds the number to a result's list, if the very text that will be reported is a proper factor. */
void parts_list(char factors[RESULT_FACTORS_MAX], const mpz_t part, uint64_t exponent);
