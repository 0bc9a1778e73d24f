/* numbers.h: arrays of large numbers. */
#pragma once

#include <gmp.h>
#include <stddef.h>

/* So many zeros. Releasing NULL does nothing. */
mpz_t *numbers_make(size_t count);
void numbers_release(mpz_t *numbers, size_t count);
