/* scan.h: one pass of stage 2 over a range, by either of two methods.
 *
 * For each position n, a scan multiplies its product by a multiple of base^n - 1. Both methods
 * build a table of multiplicands, and then walk along powers of the base. */
#pragma once

#include "gpu/pm1/costs.h"
#include "gpu/pm1/range.h"
#include "gpu/residue/batch.h"

typedef unsigned __int128 wide;

struct scheme {
    const struct method *method;
    unsigned multiplier; /* of the range */
    uint64_t stride;
    size_t tracks;
    size_t entries;       /* of the table */
    unsigned terms;       /* of the longest sum of products; 0 if it makes none */
    double setup_seconds; /* expected */

    /* Of the polynomial. The table is its coefficients and the window. */
    unsigned wheel;
    size_t degree, window, piece; /* the last is the size of one allocation of the window */
};

struct scan {
    struct prime_range range;
    struct scheme scheme;
    uint64_t done;    /* all positions up to here are in the product */
    uint64_t reached; /* where it works now, which may be a little further */

    struct guard *guard;
    size_t allocated, refused; /* in registers */

    struct residue *base, *one, *spare;
    struct multiplicand *by_base, *by_spare;
    struct batch products, spares; /* one for each track */

    void *state; /* the method's own */
};

/* `step` and `check` return 1, or 0 if they find the arithmetic wrong, or -1. */
struct method {
    const char *name;

    /* The quickest scheme for the positions above `from`. Returns its expected time, set-up
     * included, or INFINITY if none fits. */
    double (*plan)(struct scheme *scheme, const struct costs *costs,
                   const struct prime_range *range, uint64_t from);

    /* The expected time for the positions in (from, to], once set up. */
    double (*seconds)(const struct scheme *scheme, const struct costs *costs,
                      const struct prime_range *range, uint64_t from, uint64_t to);

    int (*open)(struct scan *scan, struct error *err); /* it is closed even if this fails */
    int (*step)(struct scan *scan, struct error *err); /* a few passes over the table at most */
    int (*check)(struct scan *scan, struct error *err);
    void (*close)(struct scan *scan); /* leaves the registers to the ring */

    /* How far an open scan has come, from 0 to 1 of its expected time with the set-up. NULL for a
     * method whose position tells that. */
    double (*headway)(const struct scan *scan, const struct costs *costs);
};

extern const struct method pairing_method, polynomial_method;

/* The quickest method and scheme for the positions above `from`. Returns the expected seconds.
 * If `from` is the range's origin, the scheme may have another multiplier, and so another origin.
 */
double scheme_choose(struct scheme *scheme, const struct costs *costs,
                     const struct prime_range *range, uint64_t from);

/* What a scan and its walk take beside the table. */
size_t scan_registers(size_t tracks);

/* Allocates the scan's own registers, with y as the base. Its product starts as `product` times a
 * term for the primes that have no position. */
int scan_prepare(struct scan *scan, const mpz_t y, const mpz_t product, struct error *err);

/* batch_new, keeping count. */
int scan_allocate(struct scan *scan, struct batch *x, size_t count, struct error *err);

/* spare = base^exponent. */
void scan_power(struct scan *scan, wide exponent);

/* Whether `spare` equals the one member of x: 1, 0 or -1. It overwrites x. */
int scan_spare_is(struct scan *scan, struct batch x, struct error *err);

/* The product of all tracks. It overwrites `spares`. */
int scan_get_product(struct scan *scan, mpz_t product, struct error *err);
