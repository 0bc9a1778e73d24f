/* factors.h: the CPU's side of a find: checking it, splitting it, and listing its primes. */
#pragma once

#include "gpu/tf/range.h"
#include "protocol/result.h"

bool wide_is_prime(uint128_t n);

/* 2^power mod the odd number f > 1. */
uint128_t wide_power_of_two(int64_t power, uint128_t f);

/* Whether f > 1 divides 2^exponent - 1. */
bool tf_divides(uint64_t exponent, uint128_t f);

/* The prime factors that a job has to report, ascending. As many as fit a result. */
struct tf_factors {
    unsigned count;
    uint128_t primes[RESULT_FACTORS_MAX / sizeof "39614081257132168796771975168"];
};

/* Adds those primes of a divisor of 2^p - 1 that lie in the line's range, are not among its known
 * factors, and are not 2^p - 1 itself. Fails with ERROR_INPUT if they do not fit. */
int tf_factors_add(struct tf_factors *factors, const struct workline *line, uint128_t divisor,
                   struct error *err);

/* Likewise for each of a list of decimal numbers with commas between them. One that is no divisor
 * is ERROR_DAMAGED. */
int tf_factors_add_list(struct tf_factors *factors, const struct workline *line, const char *list,
                        struct error *err);

void tf_factors_format(const struct tf_factors *factors, char list[RESULT_FACTORS_MAX]);
