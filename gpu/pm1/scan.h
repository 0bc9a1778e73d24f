/* scan.h: one pass of stage 2 over a range, by either of two methods.
 *
 * For each position n, a scan multiplies `product` by a multiple of base^n - 1. Both methods build
 * a table of multiplicands, and then walk along base^(c t^2), which needs no inverse. */
#pragma once

#include "gpu/pm1/costs.h"
#include "gpu/pm1/range.h"

enum { SCAN_REGISTERS = 10 }; /* beside the table */

struct scheme {
    const struct method *method;
    unsigned stride;
    size_t entries;       /* of the table */
    unsigned terms;       /* of the longest sum of products; 0 if it makes none */
    double setup_seconds; /* expected */
};

struct scan {
    struct prime_range range;
    struct scheme scheme;
    uint64_t done;    /* all positions up to here are in the product */
    uint64_t reached; /* where it works now, which may be a little further */

    struct residue *base, *one, *product, *spare, *other;
    struct multiplicand *by_base, *by_spare, **table;

    /* value = base^(scale t^2), with its first and second differences. */
    struct {
        uint64_t scale, t, step;
        struct residue *value, *ratio;
        struct multiplicand *bend;
    } walk;

    void *state; /* the method's own */
};

/* `step` and `check` return 1, or 0 if they find the arithmetic wrong, or -1. */
struct method {
    const char *name;

    /* The quickest scheme with this stride for the positions above `from`. False if none fits. */
    bool (*fit)(struct scheme *scheme, const struct costs *costs, const struct prime_range *range,
                uint64_t from);

    /* The expected time for the positions in (from, to], once set up. */
    double (*seconds)(const struct scheme *scheme, const struct costs *costs,
                      const struct prime_range *range, uint64_t from, uint64_t to);

    void (*open)(struct scan *scan);
    int (*step)(struct scan *scan, struct error *err); /* a few hundred operations at most */
    int (*check)(struct scan *scan, struct error *err);
    void (*close)(struct scan *scan); /* leaves the registers to the ring */
};

extern const struct method pairing_method, polynomial_method;

/* The quickest method and scheme for the positions above `from`. Returns the expected seconds. */
double scheme_choose(struct scheme *scheme, const struct costs *costs,
                     const struct prime_range *range, uint64_t from);

/* Allocates all registers but the table, and puts y^STRIDE_PRIMES in `base`. The product starts as
 * `product` (base - 1), which covers the primes that have no position. It returns as `step` does.
 */
int scan_prepare(struct scan *scan, struct guard *guard, const mpz_t y, const mpz_t product,
                 struct error *err);

/* x = base^(scale t^2). */
void scan_power(struct scan *scan, struct residue *x, uint64_t scale, uint64_t t);

void walk_start(struct scan *scan, uint64_t scale, uint64_t t, uint64_t step);

/* m = value, and t moves on by one step. */
void walk_step(struct scan *scan, struct multiplicand *m);

/* An error in a walk would void all terms after it, so compare its value with a direct power.
 * Returns 1 if they agree, 0 or -1. It overwrites `spare`. */
int walk_check(struct scan *scan, struct error *err);

/* In seconds: one step, and a start with its check. */
double walk_step_cost(const struct costs *costs);
double walk_start_cost(const struct costs *costs, uint64_t t);
