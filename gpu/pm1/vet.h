/* vet.h: what can be checked of another program's stage 1, short of running it again.
 * It takes about as long as a GCD, on the host. */
#pragma once

#include <gmp.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

/* y is said to be some base to a multiple of lcm(1, ..., b1), and of 2p unless it `lacks_2p`, in
 * which case it is raised to that power here. Fails with ERROR_INPUT if it cannot be so. */
int stage1_vet(mpz_t y, uint64_t p, uint64_t b1, bool lacks_2p, struct error *err);
