/* coefficients.h: the polynomial of stage 2, in the form that its evaluation takes.
 *
 * With x the base, let P(Y) = c_0 + ... + c_2d Y^2d be the product of 1 - x^a Y over a sumset.
 * Adding a progression to the sumset multiplies P by copies of itself, P(x^step Y) and so on, so P
 * takes a few products of growing size, and no tree (Montgomery and Kruppa, 2008). As the sumset is
 * symmetric, so is c_(d+j) / x^(j reach). With r = x^(D/2), so are the *weighed* coefficients
 *
 *     h_j  =  c_(d+j) x^((d - j) reach) r^(d^2 - j^2),
 *
 * and h_0 to h_d are all that is kept. They have no negative power, so no inverse is needed. */
#pragma once

#include "gpu/pm1/scan.h"
#include "gpu/pm1/sumset.h"

/* Set the first three fields, to batches of d + 1 where they are batches, and zero the rest. */
struct coefficients {
    const struct sumset *sumset;
    struct batch half; /* the result, as multiplicands */
    struct batch scratch[2];

    /* Private. */
    size_t progression; /* the one in hand */
    unsigned copies;    /* of the polynomial before it, multiplied together so far */
    size_t degree;      /* of that polynomial */
};

/* Queues one product of polynomials, or the weighing. Returns true once `half` is complete. */
bool coefficients_step(struct coefficients *coefficients, struct scan *scan);

/* The part of the work that is done, roughly: that of the roots which the polynomial has so far. */
double coefficients_fraction(const struct coefficients *coefficients);

/* The sum over j of h_|j| r^((k + j) (k + j + 1)) for -d <= j <= d, from the roots of P and without
 * its coefficients. It overwrites the scratch, and returns the member of it that has the sum. */
struct batch coefficients_predict(const struct coefficients *coefficients, struct scan *scan,
                                  uint64_t k);
