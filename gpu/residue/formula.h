/* formula.h: algebra that is written once, as data, and run on every member of a batch.
 *
 * A formula is a few steps over numbered variables, and a script is a few formulas that share their
 * variables. A ring runs a long sequence of calls of them in its own way: step by step through
 * batch.h, or with each member's variables staying on one multiprocessor throughout.
 *
 *     enum { X, Z, A24, S, D, T };
 *     static const struct step doubling[] = {
 *         SQUARE(S, PLUS(X, Z)),
 *         SQUARE(D, MINUS(X, Z)),
 *         PRODUCT(X, JUST(S), JUST(D)),
 *         PRODUCT(T, MINUS(S, D), JUST(A24)),
 *         PRODUCT(Z, MINUS(S, D), PLUS(D, T)),
 *     };
 *     static const struct script script = {
 *         .roles = {[X] = ROLE_STATE, [Z] = ROLE_STATE, [A24] = ROLE_CONSTANT},
 *         .formulas = {FORMULA(doubling)},
 *     };
 *
 * What a step costs, in squarings:
 *
 *                               Step by step                    On the multiprocessor
 *     SQUARE                    1                               1
 *     PRODUCT                   1.8; 1.25 if a factor recurs    1
 *     SUM                       1; 0 if it is only a factor     0, or 1 if it outlasts its formula
 *     A sum as a factor         0                               0
 *
 * On the multiprocessor, what counts besides is how many values are live at once. */
#pragma once

#include "gpu/residue/batch.h"

enum { SCRIPT_VARIABLES = 24, SCRIPT_FORMULAS = 8 };

enum role {
    ROLE_TEMPORARY, /* has no batch, and no value when a formula begins */
    ROLE_STATE,     /* kept from call to call */
    ROLE_CONSTANT,  /* never written; its batch may have one member, which serves for all */
    ROLE_TABLE,     /* has many entries, of which each call reads or writes the one that it names */
};

/* Variable a, a + b or a - b. */
struct operand {
    unsigned char a, b;
    signed char sign; /* of b; 0 if there is none */
};

enum step_kind {
    STEP_SUM,     /* x = left */
    STEP_SQUARE,  /* x = left^2 */
    STEP_PRODUCT, /* x = left right */
};

/* x may be among the operands. */
struct step {
    enum step_kind kind;
    unsigned char x;
    struct operand left, right;
};

struct formula {
    const struct step *steps;
    size_t count;
};

/* The formulas that it does not need are left empty. */
struct script {
    enum role roles[SCRIPT_VARIABLES];
    struct formula formulas[SCRIPT_FORMULAS];
};

/* clang-format off */
#define JUST(a) {a, a, 0}
#define PLUS(a, b) {a, b, 1}
#define MINUS(a, b) {a, b, -1}
#define SUM(x, left) {STEP_SUM, x, left, {0, 0, 0}}
#define COPY(x, a) {STEP_SUM, x, JUST(a), {0, 0, 0}}
#define SQUARE(x, left) {STEP_SQUARE, x, left, {0, 0, 0}}
#define PRODUCT(x, left, right) {STEP_PRODUCT, x, left, right}
#define FORMULA(steps) {steps, sizeof(steps) / sizeof *(steps)}
/* clang-format on */

struct call {
    uint16_t formula;
    uint16_t entry; /* of every table */
};

/* The least ring_options.terms of a ring that is to run it. Each doubling costs 1% of the speed. */
unsigned script_terms(const struct script *script);

/* A script made ready for one ring. Opening one may build a kernel, which takes seconds, and takes
 * memory for the temporaries of ring_full_batch members. The script must outlast the routine, and
 * the routine must be closed before its ring. Closing NULL does nothing. */
struct routine;
struct routine *routine_open(struct ring *ring, const struct script *script, struct error *err);
void routine_close(struct routine *routine);

/* Makes the calls, in order, for each of `members` members. It is queued, and fails, as the
 * operations of batch.h do, and keeps neither array.
 *
 * batches[v] holds variable v, as residues, unless that is a temporary or no formula names it. Each
 * is evenly spaced, and one that is written overlaps no other. In a table's batch, entry e of
 * member i is member e members + i. */
void routine_run(struct routine *routine, const struct batch batches[SCRIPT_VARIABLES],
                 size_t members, const struct call *calls, size_t count);
