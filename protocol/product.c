#include "protocol/product.h"

#include <stdlib.h>

#include "base/log.h"

/* 2^61 - 31. A Mersenne prime would be blind to bits that move by a multiple of its length. */
#define DIGEST_PRIME UINT64_C(0x1FFFFFFFFFFFFFE1)

enum { MAX_FAULTS_IN_A_ROW = 100 };

uint64_t product_digest(const mpz_t number)
{
    return mpz_fdiv_ui(number, DIGEST_PRIME);
}

uint64_t product_digest_of(uint64_t a, uint64_t b, uint64_t c)
{
    return (uint64_t)(((unsigned __int128)a * b + c) % DIGEST_PRIME);
}

void product_checked(mpz_t x, const mpz_t a, const mpz_t b)
{
    const uint64_t expected = product_digest_of(product_digest(a), product_digest(b), 0);
    mpz_t product;
    mpz_init(product);
    for (unsigned tries = 1;; tries++) {
        mpz_mul(product, a, b);
        if (product_digest(product) == expected)
            break;
        product_note_fault("a product", tries);
    }
    mpz_swap(x, product);
    mpz_clear(product);
}

void product_note_fault(const char *what, unsigned times)
{
    if (times == 1)
        log_warning("the CPU got %s wrong; computing it again. Check the host's memory", what);
    if (times < MAX_FAULTS_IN_A_ROW)
        return;
    log_error("the CPU got %s wrong %u times in a row", what, times);
    abort();
}
