/* exponent.h: the power to which stage 1 raises 3. */
#pragma once

#include <gmp.h>
#include <stdint.h>

/* e = 2p lcm(1, ..., b1), of about 1.44 b1 bits. */
void stage1_exponent(mpz_t e, uint64_t p, uint64_t b1);
