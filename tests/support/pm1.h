/* pm1.h: what the tests of P-1 share. */
#pragma once

#include "gpu/pm1/costs.h"

/* Round figures for a fast card at 136 million bits, so that plans do not depend on timing. */
struct costs test_costs(size_t registers, bool has_sums);

/* A seeded number in [low, high]. */
uint64_t test_random(uint64_t low, uint64_t high);

bool test_is_prime(uint64_t n);
