/* The formulas are those of Bernstein, Birkner, Joye, Lange and Peters (2008) for doubling, and the
 * unified addition of Hisil, Wong, Carter and Dawson (2008). Both end in x = E / G and y = H / F.
 * The addition has no exception among points of odd order, so a factor comes out of stage 1 just
 * when it would in any other program. */
#include "gpu/ecm/edwards.h"

#include "gpu/number/numbers.h"
#include "gpu/residue/mersenne.h"
#include "protocol/product.h"

/* With d = D_ABOVE / D_BELOW, an entry is (x, y, 1, d x y) times Z^2 D_BELOW. */
enum { X, Y, Z, D_ABOVE, D_BELOW, A, X2, Y2, Z2, T2, E, F, G, H, T, XX, YY };
_Static_assert((int)X2 == (int)EDWARDS_TABLE, "the variables are those of the header");

/* The order of the steps keeps few values live at once, which the multiprocessor needs. It also
 * leaves just one sum to make in each formula, as the others serve only as factors. */

/* clang-format off */
#define NO_TWIST

/* XX takes in a, and E - XX stays the same. */
#define TWIST                                                                                      \
    SUM(E, MINUS(E, XX)),                                                                          \
    PRODUCT(XX, JUST(XX), JUST(A)),                                                                \
    SUM(E, PLUS(E, XX)),

/* E = 2 X Y, G = a X^2 + Y^2, H = Y^2 - a X^2, F = 2 Z^2 - G. */
#define DOUBLING(twist)                                                                            \
    PRODUCT(F, JUST(Z), PLUS(Z, Z)),                                                               \
    SQUARE(E, PLUS(X, Y)),                                                                         \
    SQUARE(XX, JUST(X)),                                                                           \
    twist                                                                                          \
    SQUARE(YY, JUST(Y)),                                                                           \
    SUM(G, PLUS(YY, XX)),                                                                          \
    SUM(H, MINUS(YY, XX)),                                                                         \
    SUM(E, MINUS(E, G)),                                                                           \
    SUM(F, MINUS(F, G)),                                                                           \
    PRODUCT(X, JUST(E), JUST(F)),                                                                  \
    PRODUCT(Z, JUST(F), JUST(G)),                                                                  \
    PRODUCT(Y, JUST(G), JUST(H))

/* It follows a doubling, whose E H is X Y / Z.
 * E = X Y2 + Y X2, H = Y Y2 - a X X2, F = Z Z2 - T T2, G = Z Z2 + T T2. */
#define ADDITION(twist)                                                                            \
    PRODUCT(T, JUST(E), JUST(H)),                                                                  \
    PRODUCT(T, JUST(T), JUST(T2)),                                                                 \
    PRODUCT(Z, JUST(Z), JUST(Z2)),                                                                 \
    PRODUCT(E, PLUS(X, Y), PLUS(X2, Y2)),                                                          \
    PRODUCT(XX, JUST(X), JUST(X2)),                                                                \
    twist                                                                                          \
    SUM(E, MINUS(E, XX)),                                                                          \
    PRODUCT(YY, JUST(Y), JUST(Y2)),                                                                \
    SUM(E, MINUS(E, YY)),                                                                          \
    SUM(H, MINUS(YY, XX)),                                                                         \
    PRODUCT(X, JUST(E), MINUS(Z, T)),                                                              \
    PRODUCT(Y, JUST(H), PLUS(Z, T)),                                                               \
    PRODUCT(Z, MINUS(Z, T), PLUS(Z, T))

static const struct step doubling[] = {DOUBLING(NO_TWIST)};
static const struct step twisted_doubling[] = {DOUBLING(TWIST)};
static const struct step addition[] = {DOUBLING(NO_TWIST), ADDITION(NO_TWIST)};
static const struct step twisted_addition[] = {DOUBLING(TWIST), ADDITION(TWIST)};

static const struct step negation[] = {
    SUM(T, PLUS(X, X)),
    SUM(X, MINUS(X, T)),
};

static const struct step storing[] = {
    PRODUCT(T, JUST(Z), JUST(D_BELOW)),
    PRODUCT(X2, JUST(X), JUST(T)),
    PRODUCT(Y2, JUST(Y), JUST(T)),
    PRODUCT(Z2, JUST(Z), JUST(T)),
    PRODUCT(T, JUST(X), JUST(Y)),
    PRODUCT(T2, JUST(T), JUST(D_ABOVE)),
};

static const struct step loading[] = {COPY(X, X2), COPY(Y, Y2), COPY(Z, Z2)};

#define ROLES                                                                                      \
    {ROLE_STATE, ROLE_STATE, ROLE_STATE, ROLE_CONSTANT, ROLE_CONSTANT, ROLE_CONSTANT,              \
     ROLE_TABLE, ROLE_TABLE, ROLE_TABLE, ROLE_TABLE}

static const struct script plain_script = {
    ROLES,
    {FORMULA(doubling), FORMULA(addition), FORMULA(negation), FORMULA(storing), FORMULA(loading)},
};

static const struct script twisted_script = {
    ROLES,
    {FORMULA(twisted_doubling), FORMULA(twisted_addition), FORMULA(negation), FORMULA(storing),
     FORMULA(loading)},
};
/* clang-format on */

const struct script *edwards_script(bool is_twisted)
{
    return is_twisted ? &twisted_script : &plain_script;
}

unsigned edwards_cost(enum edwards_formula formula)
{
    static const unsigned costs[] = {
        [EDWARDS_DOUBLE] = 7, [EDWARDS_DOUBLE_ADD] = 16, [EDWARDS_NEGATE] = 1,
        [EDWARDS_STORE] = 6,  [EDWARDS_LOAD] = 1,
    };
    return costs[formula];
}

struct batch edwards_value(struct batch curves, enum edwards_variable v)
{
    const size_t count = curves.count / EDWARDS_VALUES;
    return batch_part(curves, v * count, count);
}

/* D_BELOW (a X^2 + Y^2 - Z^2) Z^2 - D_ABOVE X^2 Y^2. */
static struct batch distance_from_curve(struct calculator *c, const struct batch *v)
{
    const struct batch xx = calculator_product(c, v[X], v[X]);
    const struct batch yy = calculator_product(c, v[Y], v[Y]);
    const struct batch zz = calculator_product(c, v[Z], v[Z]);
    struct batch left = calculator_sum(c, calculator_product(c, v[A], xx), yy);
    left = calculator_product(c, calculator_difference(c, left, zz), zz);
    left = calculator_product(c, left, v[D_BELOW]);
    const struct batch right = calculator_product(c, calculator_product(c, xx, yy), v[D_ABOVE]);
    return calculator_difference(c, left, right);
}

int edwards_check(struct calculator *c, mpz_t *values, size_t count, struct error *err)
{
    struct batch loaded[EDWARDS_VALUES];
    calculator_clear(c, count);
    for (size_t v = 0; v < EDWARDS_VALUES; v++) {
        loaded[v] = calculator_room(c);
        batch_set(loaded[v], values + v * count);
    }
    mpz_t *distances = numbers_make(count);
    int holds = batch_get(distances, distance_from_curve(c, loaded), err) < 0 ? -1 : 1;
    for (size_t i = 0; i < count && holds > 0; i++)
        holds = mpz_sgn(distances[i]) == 0;
    numbers_release(distances, count);
    return holds;
}

/* x = a + sign b mod M. No later check would see a fault here, so it is computed twice. */
static void combine(mpz_t x, const mpz_t a, long sign, const mpz_t b, uint64_t exponent)
{
    mpz_t again;
    mpz_init(again);
    for (unsigned tries = 1;; tries++) {
        mpz_ptr both[] = {x, again};
        for (size_t i = 0; i < 2; i++) {
            mpz_mul_si(both[i], b, sign);
            mpz_add(both[i], both[i], a);
            mersenne_reduce(both[i], exponent);
        }
        if (mpz_cmp(x, again) == 0)
            break;
        product_note_fault("a sum", tries);
    }
    mpz_clear(again);
}

/* (A + 2) / 4 = a / (a - d), and x = (1 + y) / (1 - y). Either a or D_BELOW is 1. */
void edwards_to_montgomery(struct curve *curve, mpz_t *values, size_t count, size_t i,
                           uint64_t exponent)
{
    mpz_srcptr v[EDWARDS_VALUES];
    for (size_t k = 0; k < EDWARDS_VALUES; k++)
        v[k] = values[k * count + i];
    product_checked(curve->a24, v[A], v[D_BELOW]);
    combine(curve->c24, curve->a24, -1, v[D_ABOVE], exponent);
    combine(curve->x, v[Z], 1, v[Y], exponent);
    combine(curve->z, v[Z], -1, v[Y], exponent);
}
