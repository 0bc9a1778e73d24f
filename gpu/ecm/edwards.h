/* edwards.h: the curves of stage 1, a x^2 + y^2 = 1 + d x^2 y^2, and their arithmetic.
 *
 * A point is (X : Y : Z), and d is a fraction, so that nothing is ever inverted. A curve is
 * *twisted* if a is not 1. Some curves together are an array or a batch in which value v of curve i
 * is number v count + i. */
#pragma once

#include "gpu/ecm/calculator.h"
#include "gpu/ecm/curve.h"
#include "gpu/residue/formula.h"

/* The variables of the script. A curve's own values come first. */
enum edwards_variable {
    EDWARDS_X,
    EDWARDS_Y,
    EDWARDS_Z,
    EDWARDS_D_ABOVE,
    EDWARDS_D_BELOW,
    EDWARDS_A,
    EDWARDS_VALUES,

    /* Of a table's entry. The first three are its point again. */
    EDWARDS_TABLE = EDWARDS_VALUES,
    EDWARDS_TABLES = 4,
};

/* What each does to the point P. */
enum edwards_formula {
    EDWARDS_DOUBLE,     /* P = 2 P */
    EDWARDS_DOUBLE_ADD, /* P = 2 P + the entry */
    EDWARDS_NEGATE,     /* P = -P */
    EDWARDS_STORE,      /* the entry = P */
    EDWARDS_LOAD,       /* P = the entry */
};

const struct script *edwards_script(bool is_twisted);

/* What a formula costs, in products. */
unsigned edwards_cost(enum edwards_formula formula);

/* Value v of each of the curves. */
struct batch edwards_value(struct batch curves, enum edwards_variable v);

enum { EDWARDS_CHECK_ROOMS = EDWARDS_VALUES + 11 };

/* Whether each point is on its curve: 1, 0 or -1. The values come from the host, so that what is
 * checked is what the host holds. The calculator has that many rooms, of `count` members. */
int edwards_check(struct calculator *c, mpz_t *values, size_t count, struct error *err);

/* Curve i in Montgomery's form, all but its `product` and `covered`. It takes linear time. */
void edwards_to_montgomery(struct curve *curve, mpz_t *values, size_t count, size_t i,
                           uint64_t exponent);
