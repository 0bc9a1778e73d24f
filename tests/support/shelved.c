#include "tests/support/shelved.h"

#include "gpu/residue/mersenne.h"
#include "tests/support/support.h"

void assert_pm1_result(struct result result, uint64_t b1, uint64_t b2, const char *factors)
{
    assert_int_equal(result.b1, b1);
    assert_int_equal(result.b2, b2);
    assert_int_equal(result.b2_start, 0);
    assert_string_equal(result.factors, factors);
}

void assert_stage1_is_kept(struct shelf *shelf, uint64_t p, uint64_t b1)
{
    struct error err;
    struct shelf_label label = {0};
    assert_ok(shelf_find(shelf, p, &label, &err) >= 0, &err);
    assert_int_equal(label.b1, b1);
    mpz_t y, product, expected, modulus;
    mpz_inits(y, product, expected, modulus, NULL);
    assert_ok(shelf_read(shelf, &label, y, product, &err) == 0, &err);
    mpz_set_ui(product, 1);
    for (uint64_t n = 2; n <= b1; n++)
        mpz_lcm_ui(product, product, n);
    mpz_mul_ui(product, product, 2 * p);
    mersenne_number(modulus, p);
    mpz_set_ui(expected, 3);
    mpz_powm(expected, expected, product, modulus);
    assert_int_equal(mpz_cmp(y, expected), 0);
    mpz_clears(y, product, expected, modulus, NULL);
}
