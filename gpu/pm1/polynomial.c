/* Stage 2 by a polynomial. With x the base and D the stride, let F(X) = f_0 + ... + f_n X^n be the
 * product of X - x^j over the n numbers j < D that are prime to D. Then F(x^(kD)) covers every
 * position between (k - 1) D and kD. With z = x^(D/2), and as 2ik = (i + k)^2 - i^2 - k^2,
 *
 *     z^(n^2 + k^2) F(x^(kD))  =  the sum over i of  f_i z^(n^2 - i^2) * z^((i + k)^2).
 *
 * That is a correlation of fixed coefficients with a window on one walk. It is summed in
 * transformed form, so a value costs four multiplications and n pointwise products. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/pm1/scan.h"

enum { BATCH = CORRELATE_BATCH, MIN_DEGREE = 8, STACK_MAX = 12 };
_Static_assert(2 * BATCH >= STACK_MAX, "the table also holds the factors of F and their product");

enum phase { MULTIPLYING_OUT, LISTING_WEIGHTS, WEIGHING, EVALUATING };

struct polynomial {
    enum phase phase;
    size_t degree, at; /* `at` counts what this phase has done */

    /* Parts of the table: degree + 1, degree + BATCH and BATCH entries. */
    struct multiplicand **coefficients, **window, **values;

    /* Factors of F, whose coefficients lie one after another from the table's start. */
    size_t degrees[STACK_MAX], factors, used;
    unsigned j;

    uint64_t k;         /* of the next value */
    uint64_t checkable; /* the k whose value is still in values[0], or 0 */
};

static double polynomial_seconds(const struct scheme *scheme, const struct costs *costs,
                                 const struct prime_range *range, uint64_t from, uint64_t to)
{
    (void)range;
    double value = 2 * walk_step_cost(costs) + scheme->terms * costs->term;
    return costs->growth * value * (double)(to - from) / scheme->stride;
}

static bool polynomial_fit(struct scheme *scheme, const struct costs *costs,
                           const struct prime_range *range, uint64_t from)
{
    (void)range, (void)from;
    unsigned n = stride_classes(scheme->stride);
    double tree = n * (log2(n) + 2) * (costs->multiply_by + costs->prepare) + costs->term * n * n;
    double rest = 4 * n * walk_step_cost(costs) + scheme->stride * costs->multiply_by;
    scheme->setup_seconds = costs->growth * (tree + rest) + costs->new_ring;
    scheme->terms = n + 1;
    scheme->entries = 2 * (n + BATCH) + 1;

    struct costs grown = *costs;
    grown.register_size = (uint64_t)ceil((double)costs->register_size * costs->growth);
    return n >= MIN_DEGREE && scheme->entries <= costs_room(&grown, SCAN_REGISTERS);
}

/* by_spare = x^2, which takes a root from one odd power to the next. */
static void prepare_root_step(struct scan *scan)
{
    residue_square(scan->spare, scan->base, 1);
    multiplicand_set(scan->by_spare, scan->spare);
}

static void polynomial_open(struct scan *scan)
{
    struct polynomial *f = scan->state = memory_new(1, sizeof *f);
    f->degree = stride_classes(scan->scheme.stride);
    f->coefficients = scan->table;
    f->window = f->coefficients + f->degree + 1;
    f->values = f->window + f->degree + BATCH;
    f->k = scan->done / scan->scheme.stride + 1;

    /* `other` is -x^j. */
    f->j = 1;
    prepare_root_step(scan);
    residue_subtract(scan->other, scan->one, scan->one);
    residue_subtract(scan->other, scan->other, scan->base);
}

static void push_linear_factor(struct scan *scan, struct polynomial *f)
{
    /* The factor before this one has used the present j. */
    while (f->at > 0) {
        residue_multiply_by(scan->other, scan->other, scan->by_spare);
        f->j += 2;
        if (stride_admits(scan->scheme.stride, f->j))
            break;
    }
    multiplicand_set(scan->table[f->used++], scan->other);
    multiplicand_set(scan->table[f->used++], scan->one);
    f->degrees[f->factors++] = 1;
    f->at++;
}

/* A product of polynomials is the correlation of one, reversed, with the other, padded. */
static void multiply_top_factors(struct scan *scan, struct polynomial *f)
{
    size_t short_degree = f->degrees[--f->factors], long_degree = f->degrees[f->factors - 1];
    size_t count = long_degree + short_degree + 1;
    struct multiplicand **pair = scan->table + f->used - (count + 1);
    struct multiplicand **sums = scan->table + scan->scheme.entries - count;
    struct multiplicand **reversed = memory_new(short_degree + 1, sizeof *reversed);
    struct multiplicand **padded = memory_new(count + short_degree, sizeof *padded);
    for (size_t i = 0; i <= short_degree; i++)
        reversed[i] = pair[count - i];
    for (size_t i = 0; i <= long_degree; i++)
        padded[short_degree + i] = pair[i];

    multiplicand_correlate(sums, count, reversed, short_degree + 1, padded);
    for (size_t i = 0; i < count; i++) {
        residue_multiply_by(scan->spare, scan->one, sums[i]);
        multiplicand_set(pair[i], scan->spare);
    }
    f->degrees[f->factors - 1] = count - 1;
    f->used--;
    free(reversed);
    free(padded);
}

static void begin_phase(struct polynomial *f, enum phase phase)
{
    f->phase = phase;
    f->at = 0;
}

/* Factors of equal degree are multiplied first, which makes a product tree. */
static void multiply_out(struct scan *scan, struct polynomial *f)
{
    bool all_pushed = f->at == f->degree;
    if (f->factors > 1 && (all_pushed || f->degrees[f->factors - 1] == f->degrees[f->factors - 2]))
        multiply_top_factors(scan, f);
    else if (!all_pushed)
        push_linear_factor(scan, f);
    else
        begin_phase(f, LISTING_WEIGHTS);
}

/* The weight z^(n^2 - i^2) is z^(2i + 1) times that of i + 1. Those ratios can only be computed
 * upwards and are needed downwards, so they wait in the window. */
static void list_weight(struct scan *scan, struct polynomial *f)
{
    if (f->at == 0) {
        scan_power(scan, scan->other, scan->scheme.stride, 1);
        multiplicand_set(scan->by_spare, scan->other);
        scan_power(scan, scan->other, scan->scheme.stride / 2, 1);
    }
    multiplicand_set(f->window[f->at], scan->other);
    residue_multiply_by(scan->other, scan->other, scan->by_spare);
    if (++f->at == f->degree) {
        residue_copy(scan->other, scan->one);
        begin_phase(f, WEIGHING);
    }
}

static void weigh(struct scan *scan, struct polynomial *f)
{
    size_t i = f->degree - ++f->at;
    residue_multiply_by(scan->other, scan->other, f->window[i]);
    residue_multiply_by(scan->spare, scan->other, f->coefficients[i]);
    multiplicand_set(f->coefficients[i], scan->spare);
    if (i == 0) {
        walk_start(scan, scan->scheme.stride / 2, f->k, 1);
        begin_phase(f, EVALUATING);
    }
}

/* Fills the window by one entry, or uses it for a batch of values and slides it on. */
static void evaluate(struct scan *scan, struct polynomial *f)
{
    uint64_t stride = scan->scheme.stride, end = scan->range.end;
    uint64_t left = (end - 1) / stride + 2 - f->k;
    size_t count = MIN(left, BATCH);
    if (f->at < f->degree + count) {
        walk_step(scan, f->window[f->at++]);
        return;
    }

    multiplicand_correlate(f->values, count, f->coefficients, f->degree + 1, f->window);
    for (size_t i = 0; i < count; i++) {
        residue_multiply_by(scan->spare, scan->one, f->values[i]);
        residue_multiply(scan->product, scan->product, scan->spare);
    }
    f->checkable = f->k;
    f->k += count;
    scan->done = scan->reached = count < left ? (f->k - 1) * stride : end;

    struct multiplicand *passed[BATCH];
    memcpy(passed, f->window, sizeof passed);
    memmove(f->window, f->window + BATCH, f->degree * sizeof *f->window);
    memcpy(f->window + f->degree, passed, sizeof passed);
    f->at = f->degree;
}

static int polynomial_step(struct scan *scan, struct error *err)
{
    (void)err;
    static void (*const steps[])(struct scan *, struct polynomial *) = {
        [MULTIPLYING_OUT] = multiply_out,
        [LISTING_WEIGHTS] = list_weight,
        [WEIGHING] = weigh,
        [EVALUATING] = evaluate,
    };
    struct polynomial *f = scan->state;
    steps[f->phase](scan, f);
    return 1;
}

/* One wrong coefficient would void every value, so compute a recent value from its definition. */
static int check_value(struct scan *scan, struct polynomial *f, struct error *err)
{
    unsigned stride = scan->scheme.stride;
    struct multiplicand *point = f->values[1], *root = f->values[2];
    scan_power(scan, scan->spare, f->checkable * stride, 1);
    multiplicand_set(point, scan->spare);
    scan_power(scan, scan->other, stride / 2, f->degree);
    scan_power(scan, scan->spare, stride / 2, f->checkable);
    residue_multiply(scan->other, scan->other, scan->spare);

    prepare_root_step(scan);
    residue_copy(scan->spare, scan->base);
    for (unsigned j = 1; j < stride; j += 2) {
        if (stride_admits(stride, j)) {
            multiplicand_set(root, scan->spare);
            residue_multiply_by_difference(scan->other, scan->other, point, root);
        }
        residue_multiply_by(scan->spare, scan->spare, scan->by_spare);
    }
    residue_multiply_by(scan->spare, scan->one, f->values[0]);
    return residue_equal(scan->spare, scan->other, err);
}

static int polynomial_check(struct scan *scan, struct error *err)
{
    struct polynomial *f = scan->state;
    if (!f->checkable)
        return 1;
    int rc = check_value(scan, f, err);
    if (rc <= 0)
        return rc;
    return walk_check(scan, err);
}

static void polynomial_close(struct scan *scan)
{
    free(scan->state);
}

const struct method polynomial_method = {
    .name = "polynomial",
    .fit = polynomial_fit,
    .seconds = polynomial_seconds,
    .open = polynomial_open,
    .step = polynomial_step,
    .check = polynomial_check,
    .close = polynomial_close,
};
