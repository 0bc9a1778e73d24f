/* Whole jobs on GMP, of which one call gives an answer with one wrong bit: each call in turn. */
#include <stdatomic.h>
#include <string.h>

#include "base/memory.h"
#include "base/store.h"
#include "gpu/residue/mersenne.h"
#include "tests/support/pm1.h"
#include "tests/support/primality.h"

static atomic_uint calls, wrong_call; /* counted from 1 */

static void count_call(mpz_ptr answer)
{
    if (++calls == wrong_call)
        mpz_combit(answer, 37 * wrong_call % mpz_sizeinbase(answer, 2));
}

__typeof__(mpz_mul) __real___gmpz_mul, __real___gmpz_addmul, __real___gmpz_gcd;
__typeof__(mpz_mul_ui) __real___gmpz_mul_ui, __real___gmpz_mul_2exp;
__typeof__(mpz_fdiv_qr) __real___gmpz_fdiv_qr;
__typeof__(mpz_powm_ui) __real___gmpz_powm_ui;

void __wrap___gmpz_mul(mpz_ptr x, mpz_srcptr a, mpz_srcptr b)
{
    __real___gmpz_mul(x, a, b);
    count_call(x);
}

void __wrap___gmpz_addmul(mpz_ptr x, mpz_srcptr a, mpz_srcptr b)
{
    __real___gmpz_addmul(x, a, b);
    count_call(x);
}

void __wrap___gmpz_gcd(mpz_ptr x, mpz_srcptr a, mpz_srcptr b)
{
    __real___gmpz_gcd(x, a, b);
    count_call(x);
}

void __wrap___gmpz_mul_ui(mpz_ptr x, mpz_srcptr a, unsigned long b)
{
    __real___gmpz_mul_ui(x, a, b);
    count_call(x);
}

void __wrap___gmpz_mul_2exp(mpz_ptr x, mpz_srcptr a, mp_bitcnt_t bits)
{
    __real___gmpz_mul_2exp(x, a, bits);
    count_call(x);
}

void __wrap___gmpz_fdiv_qr(mpz_ptr quotient, mpz_ptr rest, mpz_srcptr a, mpz_srcptr b)
{
    __real___gmpz_fdiv_qr(quotient, rest, a, b);
    count_call(quotient);
    count_call(rest);
}

void __wrap___gmpz_powm_ui(mpz_ptr x, mpz_srcptr base, unsigned long exponent, mpz_srcptr modulus)
{
    __real___gmpz_powm_ui(x, base, exponent, modulus);
    count_call(x);
}

/* Each job has another shift, but the same in every run of this program. */
int __wrap_RAND_bytes(unsigned char *bytes, int count)
{
    for (int i = 0; i < count; i++)
        bytes[i] = (unsigned char)test_random(0, 255);
    return 1;
}

/* Thousands of tiny jobs would spend most of their time on the real one. */
int __wrap_fsync(int fd)
{
    return 0;
}

static unsigned caught;

__typeof__(guard_fail) __real_guard_fail;
int __wrap_guard_fail(struct guard *guard, enum fault fault, uint64_t reached, struct error *err)
{
    caught++;
    return __real_guard_fail(guard, fault, reached, err);
}

static bool by_polynomial;

int __wrap_costs_measure(struct costs *costs, struct guard *guard, const struct work_setup *setup,
                         struct error *err)
{
    *costs = test_costs(120, by_polynomial);
    if (by_polynomial)
        costs->difference = 100;
    return 0;
}

static struct result run_with(const char *line, unsigned proof_power, unsigned call)
{
    wrong_call = 0;
    struct rig rig = rig_new("%s", line);
    rig.setup.settings.proof_power = proof_power;
    if (rig.setup.line.type == WORK_CERT) {
        char start[16] = {3};
        store_create(rig.setup.dir, WORK_CERT_START_FILE, &(struct iovec){start, 16}, 1, &rig.err);
    }
    calls = 0;
    wrong_call = call;
    return rig_result(&rig);
}

/* Returns the right result. */
static struct result assert_no_call_matters(const char *line, unsigned proof_power, unsigned step)
{
    const struct result right = run_with(line, proof_power, 0);
    const unsigned all = calls;
    caught = 0;
    for (unsigned call = 1; call <= all; call += step) {
        const struct result result = run_with(line, proof_power, call);
        assert_int_equal(result.is_prime, right.is_prime);
        assert_int_equal(result.res64, right.res64);
        assert_string_equal(result.res2048, right.res2048);
        assert_string_equal(result.sha3_hash, right.sha3_hash);
        assert_string_equal(result.proof_md5, right.proof_md5);
        assert_string_equal(result.factors, right.factors);
    }
    assert_true(caught > 20);
    return right;
}

static void ll_is_right(void **state)
{
    assert_true(assert_no_call_matters("Test=127", 0, 1).is_prime);
    assert_false(assert_no_call_matters("Test=131", 0, 1).is_prime);
}

static void prp_and_its_verdict_are_right(void **state)
{
    assert_true(assert_no_call_matters("127", 0, 1).is_prime);
    assert_false(assert_no_call_matters("PRP=1,2,131,-1,99,0,3,2", 0, 1).is_prime);
    assert_true(assert_no_call_matters("PRP=1,2,131,-1,\"263\"", 0, 1).is_prime);
    assert_true(assert_no_call_matters("PRP=1,2,131,-1,99,0,3,1,\"263\"", 0, 1).is_prime);
}

static void a_proof_and_a_cert_are_right(void **state)
{
    assert_int_equal(assert_no_call_matters("131", 2, 3).proof_power, 2);
    assert_no_call_matters("Cert=00000000000000000000000000000001,1,2,127,-1,130", 0, 1);
}

/* M2017 has a factor with k = 5 * 463. It comes out in stage 1, in stage 2, or on a ride. */
static void p_minus_1_keeps_its_factor(void **state)
{
    static const char *const lines[] = {"Pminus1=1,2,2017,-1,463,463", "Pminus1=1,2,2017,-1,5,800",
                                        "B1=463,B2=463;PRP=1,2,2017,-1"};
    for (size_t i = 0; i < COUNT_OF(lines); i++)
        assert_string_equal(assert_no_call_matters(lines[i], 0, i == 1 ? 1 : 7).factors, "9338711");
    by_polynomial = true;
    assert_string_equal(assert_no_call_matters(lines[1], 0, 3).factors, "9338711");
    by_polynomial = false;
}

static void factors_that_come_out_together_are_still_told_apart(void **state)
{
    assert_string_equal(assert_no_call_matters("Pminus1=1,2,2699,-1,19,19", 0, 1).factors,
                        "5399,307687,1187561");
}

static void a_shift_is_right_whichever_bit_goes_wrong(void **state)
{
    mpz_t x, right;
    mpz_inits(x, right, NULL);
    for (unsigned call = 1; call < 2000; call++) {
        const uint64_t value = test_random(1, UINT64_C(1) << 60), bits = call % 61;
        mpz_set_ui(x, value);
        mpz_set_ui(right, (value << bits | value >> (61 - bits)) % (UINT64_C(1) << 61));
        calls = call - 1;
        wrong_call = call;
        mersenne_shift(x, bits, 61);
        assert_int_equal(mpz_cmp(x, right), 0);
    }
    mpz_clears(x, right, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ll_is_right),
        cmocka_unit_test(prp_and_its_verdict_are_right),
        cmocka_unit_test(a_proof_and_a_cert_are_right),
        cmocka_unit_test(p_minus_1_keeps_its_factor),
        cmocka_unit_test(factors_that_come_out_together_are_still_told_apart),
        cmocka_unit_test(a_shift_is_right_whichever_bit_goes_wrong),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
