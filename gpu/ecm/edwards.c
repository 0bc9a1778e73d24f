/* The formulas are those of Bernstein, Birkner, Joye, Lange and Peters (2008) for doubling, and the
 * unified addition of Hisil, Wong, Carter and Dawson (2008). Both end in x = E / G and y = H / F.
 * The addition has no exception among points of odd order, so a factor comes out of stage 1 just
 * when it would in any other program. */
#include "gpu/ecm/edwards.h"

#include "gpu/number/numbers.h"
#include "gpu/residue/mersenne.h"

/* With d = D_ABOVE / D_BELOW, an entry is (x, y, 1, d x y) times Z^2 D_BELOW. */
enum { X, Y, Z, D_ABOVE, D_BELOW, A, X2, Y2, Z2, T2, E, F, G, H, T, XX };
_Static_assert((int)X2 == (int)EDWARDS_TABLE, "the variables are those of the header");

/* clang-format off */
#define NO_TWIST
#define TWIST PRODUCT(XX, JUST(XX), JUST(A)),

/* E = 2 X Y, G = a X^2 + Y^2, H = Y^2 - a X^2, F = 2 Z^2 - G. */
#define DOUBLING(twist)                                                                            \
    PRODUCT(F, JUST(Z), PLUS(Z, Z)),                                                               \
    PRODUCT(E, JUST(X), PLUS(Y, Y)),                                                               \
    SQUARE(XX, JUST(X)),                                                                           \
    twist                                                                                          \
    SQUARE(H, JUST(Y)),                                                                            \
    SUM(G, PLUS(H, XX)),                                                                           \
    SUM(H, MINUS(H, XX)),                                                                          \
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
    SUM(E, MINUS(E, XX)),                                                                          \
    twist                                                                                          \
    PRODUCT(H, JUST(Y), JUST(Y2)),                                                                 \
    SUM(E, MINUS(E, H)),                                                                           \
    SUM(H, MINUS(H, XX)),                                                                          \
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

/* (A + 2) / 4 = a / (a - d), and x = (1 + y) / (1 - y). Either a or D_BELOW is 1. */
void edwards_to_montgomery(struct curve *curve, mpz_t *values, size_t count, size_t i,
                           uint64_t exponent)
{
    mpz_srcptr v[EDWARDS_VALUES];
    for (size_t k = 0; k < EDWARDS_VALUES; k++)
        v[k] = values[k * count + i];
    mpz_mul(curve->a24, v[A], v[D_BELOW]);
    mpz_sub(curve->c24, curve->a24, v[D_ABOVE]);
    mpz_add(curve->x, v[Z], v[Y]);
    mpz_sub(curve->z, v[Z], v[Y]);
    mersenne_reduce(curve->a24, exponent);
    mersenne_reduce(curve->c24, exponent);
    mersenne_reduce(curve->x, exponent);
    mersenne_reduce(curve->z, exponent);
}
