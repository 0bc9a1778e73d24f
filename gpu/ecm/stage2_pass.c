/* If the order of Q mod a prime is m D + j or m D - j, then x(m D Q) = x(j Q) mod that prime. All x
 * are brought to one denominator C, which only scales their differences, and C joins the product.
 * It holds the z of every 6 i + 1 and 6 i - 1 below D / 2 and of 6 Q, so it covers all primes
 * there.
 *
 * Each check is a difference that must be zero, and all are added into one register. Each value is
 * checked after its last use, so that no fault can come between.
 *
 *     The curves as they were sent    Their sum, against the host's
 *     The points                      points_audit
 *     The babies that the tree took   Their product, against that of a second selection
 *     The trees and the series        C as one more baby, against the product of all (giant - C)
 *     The values                      Their sum, against the series'
 *     Their product, and its way back It is made and read twice */
#include "gpu/ecm/stage2_pass.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/ecm/stage2_points.h"
#include "gpu/polynomial/evaluator.h"
#include "gpu/polynomial/fold.h"
#include "gpu/residue/mersenne.h"

/* The entries of the list `small`. A pair of points has both x, and then both z. */
enum {
    A24,
    C24,
    Q_X,
    Q_Z,
    OLD_PRODUCT,
    INPUTS,
    PAIR = INPUTS,
    STEP = PAIR + 4,
    PREPARED = STEP + 2,
    DENOMINATOR = PREPARED + 2,
    PRODUCT_OF_BABIES,
    SUM_OF_VALUES,
    PRODUCTS,
    ONE = PRODUCTS + 2,
    ERROR,
    SMALL_ENTRIES,
};
_Static_assert((int)SMALL_ENTRIES <= (int)PASS_SMALL_ENTRIES, "the plan allows for them");

struct pass {
    struct ecm_plan plan;
    uint64_t exponent, first_giant;
    struct curve_set curves;
    struct evaluator *evaluator;
    struct batch small, error;
    struct points all; /* once they share a denominator, z is free for other uses */
};

static struct batch entry(const struct pass *pass, size_t index)
{
    return list_part(&pass->curves, pass->small, index, 1);
}

static struct points small_points(const struct pass *pass, size_t index, size_t count)
{
    return (struct points){list_part(&pass->curves, pass->small, index, count),
                           list_part(&pass->curves, pass->small, index + count, count)};
}

/* Side 0 is Q, 7 Q, 13 Q..., and side 1 is -Q, 5 Q, 11 Q... */
static struct points side(const struct pass *pass, size_t which)
{
    return points_part(&pass->curves, pass->all, which * pass->plan.side, pass->plan.side);
}

static struct points giants(const struct pass *pass)
{
    return points_part(&pass->curves, pass->all, 2 * pass->plan.side, pass->plan.giants);
}

/* For the audit: step 0 is 6 Q, and step 1 is D Q. */
static struct points audited_step(const struct pass *pass, size_t which)
{
    return points_part(&pass->curves, pass->all, ecm_plan_points(&pass->plan) - 2 + which, 1);
}

/* The list through which the evaluator takes and gives. */
static struct batch row(const struct pass *pass)
{
    return list_part(&pass->curves, pass->curves.scratch[0], 0, pass->plan.degree);
}

static int allocate(struct pass *pass, struct ring *ring, struct error *err)
{
    const struct ecm_plan *plan = &pass->plan;
    const size_t points = ecm_plan_points(plan) * plan->sets;
    if (batch_new(&pass->all.x, ring, points, err) < 0 ||
        batch_new(&pass->all.z, ring, points, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(pass->curves.scratch); i++)
        if (batch_new(&pass->curves.scratch[i], ring, (plan->degree + 1) * plan->sets, err) < 0)
            return -1;
    if (batch_new(&pass->small, ring, SMALL_ENTRIES * plan->sets, err) < 0)
        return -1;
    pass->evaluator = evaluator_open(ring, plan->degree, plan->sets, err);
    return pass->evaluator ? 0 : -1;
}

struct pass *pass_open(struct ring *ring, uint64_t exponent, const struct ecm_plan *plan,
                       struct error *err)
{
    struct pass *pass = memory_new(1, sizeof *pass);
    *pass = (struct pass){*plan, exponent, .curves.sets = plan->sets};
    if (allocate(pass, ring, err) < 0) {
        pass_close(pass);
        return NULL;
    }
    struct curve_set *curves = &pass->curves;
    curves->a24 = entry(pass, A24);
    curves->c24 = entry(pass, C24);
    curves->prepared = list_part(curves, pass->small, PREPARED, 2);
    curves->one = batch_member(entry(pass, ONE), 0);
    pass->error = batch_member(entry(pass, ERROR), 0);
    batch_fill(curves->one, 1);
    return pass;
}

void pass_close(struct pass *pass)
{
    if (!pass)
        return;
    evaluator_close(pass->evaluator);
    batch_free(&pass->small);
    batch_free(&pass->all.x);
    batch_free(&pass->all.z);
    batch_free(&pass->curves.scratch[0]);
    batch_free(&pass->curves.scratch[1]);
    free(pass);
}

void pass_begin(struct pass *pass, const struct curve *curves, uint64_t covered)
{
    const size_t sets = pass->plan.sets;
    pass->first_giant = ecm_plan_first_giant(&pass->plan, covered);

    mpz_t *views = memory_new(INPUTS * sets, sizeof *views), minus_sum;
    mpz_init(minus_sum);
    for (size_t s = 0; s < sets; s++) {
        const struct curve *curve = &curves[s];
        const mpz_srcptr inputs[INPUTS] = {curve->a24, curve->c24, curve->x, curve->z,
                                           curve->product};
        for (size_t i = 0; i < INPUTS; i++) {
            mpz_roinit_n(views[i * sets + s], mpz_limbs_read(inputs[i]),
                         (mp_size_t)mpz_size(inputs[i]));
            mpz_sub(minus_sum, minus_sum, inputs[i]);
        }
    }
    mersenne_reduce(minus_sum, pass->exponent);
    batch_set(list_part(&pass->curves, pass->small, 0, INPUTS), views);
    batch_set(pass->error, &minus_sum);
    mpz_clear(minus_sum);
    free(views);
}

static void make_points(const struct pass *pass)
{
    const struct curve_set *curves = &pass->curves;
    const struct points q = small_points(pass, Q_X, 1), step = small_points(pass, STEP, 1);
    const struct points pair = small_points(pass, PAIR, 2);
    const struct points lower = points_part(curves, pair, 0, 1);
    const struct points upper = points_part(curves, pair, 1, 1);

    /* Each step is computed twice: once to make the progressions, and once to audit them. */
    points_ladder(curves, pair, q, 5);
    points_copy(points_part(curves, side(pass, 1), 1, 1), lower);
    points_copy(audited_step(pass, 0), upper);
    points_ladder(curves, pair, q, 6);
    points_copy(points_part(curves, side(pass, 0), 1, 1), upper);
    for (size_t which = 0; which < 2; which++) {
        points_copy(points_part(curves, side(pass, which), 0, 1), q);
        points_copy(step, lower);
        points_progress(curves, side(pass, which), step);
    }

    points_ladder(curves, pair, q, pass->plan.stride);
    points_copy(audited_step(pass, 1), lower);
    points_ladder(curves, pair, q, pass->plan.stride);
    points_copy(step, lower);
    points_ladder(curves, points_part(curves, giants(pass), 0, 2), step, pass->first_giant);
    points_progress(curves, giants(pass), step);

    points_share_denominator(curves, pass->all, entry(pass, DENOMINATOR));
}

/* Copies the side's babies to the row from `filled` on, a run at a time. Returns where they end. */
static size_t select_from_side(const struct pass *pass, size_t which, size_t filled)
{
    const struct curve_set *curves = &pass->curves;
    size_t run = 0;
    for (size_t i = which; i <= pass->plan.side; i++) {
        if (ecm_plan_is_baby(&pass->plan, 6 * i + 1 - 2 * which)) {
            run++;
            continue;
        }
        batch_copy(list_part(curves, row(pass), filled, run),
                   list_part(curves, side(pass, which).x, i - run, run));
        filled += run;
        run = 0;
    }
    return filled;
}

static void select_babies(const struct pass *pass)
{
    const size_t filled = select_from_side(pass, 1, select_from_side(pass, 0, 0));
    batch_copy(list_part(&pass->curves, row(pass), filled, 1), entry(pass, DENOMINATOR));
}

static void add_block(const struct pass *pass, size_t block)
{
    const size_t first = block * pass->plan.degree;
    const size_t count = MIN(pass->plan.degree, pass->plan.giants - first);
    batch_copy(list_part(&pass->curves, row(pass), 0, count),
               list_part(&pass->curves, giants(pass).x, first, count));
    evaluator_add_roots(pass->evaluator, row(pass), count);
}

/* It spoils them. */
static void expect_zeros(const struct pass *pass, struct batch zeros)
{
    fold_sum(zeros, 1);
    batch_add(pass->error, plus(pass->error, batch_member(zeros, 0)));
}

/* Of single entries. It spoils the first. */
static void expect_equal(const struct pass *pass, struct batch found, struct batch expected)
{
    batch_add(found, minus(found, expected));
    expect_zeros(pass, found);
}

/* The denominator takes the place of the value that is only a check. */
static void multiply_values(const struct pass *pass, struct batch product)
{
    const struct curve_set *curves = &pass->curves;
    const size_t babies = pass->plan.degree - 1;
    const struct batch factors = list_part(curves, curves->scratch[1], 0, babies + 2);
    batch_copy(list_part(curves, factors, 0, babies), row(pass));
    batch_copy(list_part(curves, factors, babies, 1), entry(pass, DENOMINATOR));
    batch_copy(list_part(curves, factors, babies + 1, 1), entry(pass, OLD_PRODUCT));
    fold_product(factors, curves->sets);
    batch_copy(product, factors);
}

static void audit_last_value(const struct pass *pass)
{
    const struct curve_set *curves = &pass->curves;
    const size_t half = pass->plan.giants / 2;
    const struct batch c = list_repeated(curves, entry(pass, DENOMINATOR), half);
    const struct batch product = list_part(curves, pass->all.z, 0, half);
    batch_multiply(product, minus(list_part(curves, giants(pass).x, 0, half), c),
                   minus(list_part(curves, giants(pass).x, half, half), c));
    fold_product(product, curves->sets);
    expect_equal(pass, list_part(curves, product, 0, 1),
                 list_part(curves, row(pass), pass->plan.degree - 1, 1));
}

static void audit_progression(const struct pass *pass, struct points list, struct points step)
{
    points_audit(&pass->curves, pass->all.z, list.x, step.x, entry(pass, DENOMINATOR));
    expect_zeros(pass, batch_part(pass->all.z, 0, list.x.count / 3));
}

static void conclude(const struct pass *pass)
{
    multiply_values(pass, entry(pass, PRODUCTS));
    multiply_values(pass, entry(pass, PRODUCTS + 1));
    audit_last_value(pass);
    const struct batch folded = list_part(&pass->curves, row(pass), 0, 1);
    fold_sum(row(pass), pass->plan.sets);
    expect_equal(pass, folded, entry(pass, SUM_OF_VALUES));
    select_babies(pass);
    fold_product(row(pass), pass->plan.sets);
    expect_equal(pass, folded, entry(pass, PRODUCT_OF_BABIES));

    audit_progression(pass, side(pass, 0), audited_step(pass, 0));
    audit_progression(pass, side(pass, 1), audited_step(pass, 0));
    audit_progression(pass, giants(pass), audited_step(pass, 1));

    /* The error began as the negative of their sum. */
    expect_zeros(pass, list_part(&pass->curves, pass->small, 0, INPUTS));
}

void pass_step(struct pass *pass, size_t step)
{
    switch (ecm_plan_part_at(&pass->plan, step)) {
    case PART_POINTS:
        make_points(pass);
        break;
    case PART_TREE:
        select_babies(pass);
        evaluator_set_points(pass->evaluator, row(pass));
        evaluator_multiply_points(pass->evaluator, entry(pass, PRODUCT_OF_BABIES));
        break;
    case PART_BLOCK:
        add_block(pass, step - PART_BLOCK);
        break;
    case PART_VALUES:
        evaluator_sum_values(pass->evaluator, entry(pass, SUM_OF_VALUES), row(pass));
        evaluator_get_values(pass->evaluator, row(pass));
        break;
    default:
        conclude(pass);
    }
}

int pass_read(struct pass *pass, mpz_t *products, struct error *err)
{
    const size_t sets = pass->plan.sets;
    mpz_t *again = memory_new(sets, sizeof *again);
    for (size_t s = 0; s < sets; s++)
        mpz_init(again[s]);

    int rc = batch_get(again, pass->error, err);
    bool holds = mpz_sgn(again[0]) == 0;
    if (rc == 0)
        rc = batch_get(products, entry(pass, PRODUCTS), err);
    if (rc == 0)
        rc = batch_get(again, entry(pass, PRODUCTS + 1), err);
    for (size_t s = 0; s < sets; s++) {
        holds &= mpz_cmp(products[s], again[s]) == 0;
        mpz_clear(again[s]);
    }
    free(again);
    return rc < 0 ? -1 : holds;
}
