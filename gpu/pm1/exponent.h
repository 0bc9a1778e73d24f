/* exponent.h: the powers to which stage 1 raises. The whole of it is E(B1) = 2p lcm(1, ..., B1),
 * of about 1.44 B1 bits, and E(0) stands for 1. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/task.h"

/* The first leg is the cheapest, so it is long. Its exponent takes 45 MB and some seconds to make,
 * but later legs over the same span would cost a card minutes more. Theirs take 0.7 MB. */
enum { FIRST_LEG_MAX = 250000000, LATER_LEG_MAX = 4000000 };

/* The bound at which the leg from `from` ends, on the way to b1. */
uint64_t stage1_leg_end(uint64_t from, uint64_t b1);

/* Whether its exponent takes more than a moment to make, as only that of a first leg can. */
bool stage1_leg_is_long(uint64_t from, uint64_t to);

/* e = E(to) / E(from). */
void stage1_exponent(mpz_t e, uint64_t p, uint64_t from, uint64_t to);

/* E(to) on a thread of its own, which the second call waits for and the third does not. It is quick
 * if the last one had the same bound, whatever its p. */
struct task *stage1_exponent_start(uint64_t p, uint64_t to);
void stage1_exponent_join(mpz_t e, struct task *task);
void stage1_exponent_abandon(struct task *task);
