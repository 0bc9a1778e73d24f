/* Scripts, as the interpreter runs them on the GMP ring. */
#include <string.h>

#include "gpu/ecm/edwards.h"
#include "gpu/residue/backend.h"
#include "tests/support/scripts.h"
#include "tests/support/support.h"

enum { EXPONENT = 521 };
enum { X, Y, K, ENTRY, T, U };

#define ROLES                                                                                      \
    {                                                                                              \
        ROLE_STATE, ROLE_STATE, ROLE_CONSTANT, ROLE_TABLE                                          \
    }
#define SCRIPT(...) (&(struct script){ROLES, {FORMULA(((struct step[]){__VA_ARGS__}))}})

static struct ring *open_ring(void)
{
    struct error err;
    struct ring *ring = ring_open(NULL, EXPONENT, &(struct ring_options){0}, &err);
    assert_ok(ring, &err);
    return ring;
}

static void random_scripts_do_what_their_steps_say(void **state)
{
    struct ring *ring = open_ring();
    for (unsigned seed = 0; seed < 600; seed++) {
        struct random_script made;
        random_script(&made, seed, 1000);
        ring->full_batch = 1 + seed % 4;
        assert_routine_is_right(ring, EXPONENT, &made.script, 5, 12);
    }
    ring_close(ring);
}

static unsigned preparations;
void __real_batch_prepare(struct batch m, struct sum a);
void __wrap_batch_prepare(struct batch m, struct sum a)
{
    preparations++;
    __real_batch_prepare(m, a);
}

static void a_factor_is_prepared_once_until_it_changes(void **state)
{
    struct ring *ring = open_ring();
    preparations = 0;
    assert_routine_is_right(ring, EXPONENT,
                            SCRIPT(PRODUCT(T, JUST(X), PLUS(X, Y)), PRODUCT(X, PLUS(X, Y), JUST(T)),
                                   PRODUCT(Y, PLUS(X, Y), JUST(K))),
                            1, 10);
    assert_int_equal(preparations, 10 + 1);
    ring_close(ring);
}

static unsigned additions;
void __real_batch_add(struct batch x, struct sum a);
void __wrap_batch_add(struct batch x, struct sum a)
{
    additions++;
    __real_batch_add(x, a);
}

static void a_sum_that_is_only_a_factor_is_not_made(void **state)
{
    struct ring *ring = open_ring();
    struct script doubling = *edwards_script(false);
    doubling.formulas[1].count = 0;
    additions = 0;
    assert_routine_is_right(ring, EXPONENT, &doubling, 1, 10);
    assert_int_equal(additions, 10); /* of the 30 that it has */
    ring_close(ring);
}

static void terms_allow_for_sums_that_are_not_carried(void **state)
{
    assert_int_equal(script_terms(SCRIPT(PRODUCT(X, JUST(X), JUST(Y)))), 1);
    assert_int_equal(script_terms(SCRIPT(PRODUCT(X, PLUS(X, Y), MINUS(K, ENTRY)))), 4);
    assert_int_equal(script_terms(SCRIPT(PRODUCT(X, PLUS(X, Y), MINUS(X, Y)))), 4);
    assert_int_equal(script_terms(SCRIPT(SQUARE(X, PLUS(X, Y)))), 8);
    assert_int_equal(script_terms(SCRIPT(SUM(T, PLUS(X, Y)), SQUARE(X, MINUS(T, K)))), 18);
    assert_int_equal(script_terms(SCRIPT(COPY(Y, X), SQUARE(X, PLUS(X, Y)))), 32);
}

static void assert_refused(const struct script *script, const char *cause)
{
    struct ring *ring = open_ring();
    struct error err;
    assert_null(routine_open(ring, script, &err));
    assert_non_null(strstr(err.text, cause));
    ring_close(ring);
}

static void a_script_that_breaks_a_role_is_refused(void **state)
{
    assert_refused(SCRIPT(COPY(K, X)), "constant");
    assert_refused(SCRIPT(COPY(T, X), SUM(X, PLUS(T, U))), "temporary");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_scripts_do_what_their_steps_say),
        cmocka_unit_test(a_factor_is_prepared_once_until_it_changes),
        cmocka_unit_test(a_sum_that_is_only_a_factor_is_not_made),
        cmocka_unit_test(terms_allow_for_sums_that_are_not_carried),
        cmocka_unit_test(a_script_that_breaks_a_role_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
