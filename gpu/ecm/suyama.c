#include "gpu/ecm/suyama.h"

/* With u = sigma^2 - 5 and v = 4 sigma, the point is (u^3 : v^3), and
 * (A + 2) / 4 = (v - u)^3 (3 u + v) / (16 u^3 v). */
void suyama_curve(mpz_t x, mpz_t z, mpz_t a24, mpz_t c24, uint64_t sigma)
{
    mpz_t u, v;
    mpz_init(u);
    mpz_init_set_ui(v, sigma);
    mpz_mul(u, v, v);
    mpz_sub_ui(u, u, 5);
    mpz_mul_ui(v, v, 4);
    mpz_pow_ui(x, u, 3);
    mpz_pow_ui(z, v, 3);

    mpz_mul(c24, x, v);
    mpz_mul_ui(c24, c24, 16);
    mpz_sub(a24, v, u);
    mpz_pow_ui(a24, a24, 3);
    mpz_addmul_ui(v, u, 3);
    mpz_mul(a24, a24, v);
    mpz_clears(u, v, NULL);
}
