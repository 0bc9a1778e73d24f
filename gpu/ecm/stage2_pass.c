/* If the order of Q mod a prime is m D + j or m D - j, then x(m D Q) = x(j Q) mod that prime. The
 * babies are brought to one denominator C, so that their numerators are the evaluator's points. A
 * giant (x : z) is the root C x / z. C also joins the product: it holds the z of 6 Q and of every
 * 6 i + 1 and 6 i - 1 below D / 2, and so covers all the primes there.
 *
 * Each check is a difference that must be zero, and all are added into one register. Each value is
 * checked after its last use, so that no fault can come between.
 *
 *     The curves as they were sent    Their sum, against the host's
 *     Babies and giants               points_audit
 *     The babies that the tree took   Their product, against that of a second selection
 *     The giants' trees, the series   C as one more point, against the product of all C (x - z)
 *     The values                      Their sum, against the series'
 *     Their product, and its way back It is made and read twice, and the ring checks its tables */
#include "gpu/ecm/stage2_pass.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/ecm/stage2_points.h"
#include "gpu/number/numbers.h"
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
    AUDITED_STEP = STEP + 2,
    LEAP = AUDITED_STEP + 2,
    PREPARED = LEAP + 2,
    DENOMINATOR = PREPARED + 2,
    DENOMINATOR_POWER, /* to the size of a block */
    LAST_VALUE,        /* what it should be */
    FOLDED,            /* the evaluator's product of the points, and later its sum of the values */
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
    struct points all; /* the sides and 6 Q; and then two blocks, which take turns */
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

static struct points six_q(const struct pass *pass)
{
    return points_part(&pass->curves, pass->all, 2 * pass->plan.side, 1);
}

static struct points block_at(const struct pass *pass, size_t index)
{
    return points_part(&pass->curves, pass->all, index % 2 * pass->plan.block, pass->plan.block);
}

/* The list through which the evaluator takes and gives. */
static struct batch row(const struct pass *pass)
{
    return pass->curves.scratch[0];
}

static int allocate(struct pass *pass, struct ring *ring, struct error *err)
{
    const struct ecm_plan *plan = &pass->plan;
    const size_t points = ecm_plan_points(plan) * plan->sets;
    if (batch_new(&pass->all.x, ring, points, err) < 0 ||
        batch_new(&pass->all.z, ring, points, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(pass->curves.scratch); i++)
        if (batch_new(&pass->curves.scratch[i], ring, plan->degree * plan->sets, err) < 0)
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

/* It spoils them. */
static void expect_zeros(const struct pass *pass, struct batch zeros)
{
    fold_sum(zeros, 1);
    batch_add(pass->error, plus(pass->error, batch_member(zeros, 0)));
}

/* It spoils the entry. */
static void expect_equal(const struct pass *pass, size_t index, struct batch found)
{
    batch_add(entry(pass, index), minus(entry(pass, index), found));
    expect_zeros(pass, entry(pass, index));
}

/* product = k P, by way of the pair, whose second entry is left with (k + 1) P. */
static void multiply_point(const struct pass *pass, struct points product, struct points p,
                           uint64_t k)
{
    const struct points pair = small_points(pass, PAIR, 2);
    points_ladder(&pass->curves, pair, p, k);
    points_copy(product, points_part(&pass->curves, pair, 0, 1));
}

/* Here and for the giants, the step is computed twice: to make the points, and to audit them. */
static void make_sides(const struct pass *pass)
{
    const struct curve_set *curves = &pass->curves;
    const struct points q = small_points(pass, Q_X, 1), step = small_points(pass, STEP, 1);
    const struct points next = points_part(curves, small_points(pass, PAIR, 2), 1, 1);
    const struct points six = small_points(pass, LEAP, 1);
    multiply_point(pass, points_part(curves, side(pass, 1), 1, 1), q, 5);
    points_copy(six_q(pass), next);
    multiply_point(pass, six, q, 6);
    points_copy(points_part(curves, side(pass, 0), 1, 1), next);
    for (size_t which = 0; which < 2; which++) {
        points_copy(points_part(curves, side(pass, which), 0, 1), q);
        points_copy(step, six);
        points_progress(curves, side(pass, which), step);
    }
    points_share_denominator(curves, points_part(curves, pass->all, 0, 2 * pass->plan.side + 1),
                             entry(pass, DENOMINATOR));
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

static void take_babies(const struct pass *pass)
{
    const struct curve_set *curves = &pass->curves;
    const struct batch denominator = entry(pass, DENOMINATOR);
    select_babies(pass);
    evaluator_set_points(pass->evaluator, row(pass));
    evaluator_multiply_points(pass->evaluator, entry(pass, FOLDED));
    for (size_t i = 0; i < 2; i++)
        batch_multiply(entry(pass, PRODUCTS + i), just(entry(pass, OLD_PRODUCT)),
                       just(denominator));

    select_babies(pass);
    fold_product(row(pass), curves->sets);
    expect_equal(pass, FOLDED, row(pass));
    const size_t count = 2 * pass->plan.side + 1;
    batch_copy(list_part(curves, pass->all.z, 0, count), list_repeated(curves, denominator, count));
    for (size_t which = 0; which < 2; which++)
        expect_zeros(pass, points_audit(curves, side(pass, which), six_q(pass)));
}

/* Makes the first block, and what the others need. A leap is half a block. */
static void begin_giants(const struct pass *pass)
{
    const struct curve_set *curves = &pass->curves;
    const size_t block = pass->plan.block;
    const struct points q = small_points(pass, Q_X, 1), step = small_points(pass, STEP, 1);
    multiply_point(pass, step, q, pass->plan.stride);
    multiply_point(pass, small_points(pass, AUDITED_STEP, 1), q, pass->plan.stride);
    multiply_point(pass, small_points(pass, LEAP, 1), step, block / 2);
    points_ladder(curves, points_part(curves, block_at(pass, 0), 0, 2), step, pass->first_giant);
    points_progress(curves, block_at(pass, 0), step);

    const struct batch copies = list_part(curves, row(pass), 0, block);
    batch_copy(copies, list_repeated(curves, entry(pass, DENOMINATOR), block));
    fold_product(copies, curves->sets);
    batch_copy(entry(pass, DENOMINATOR_POWER), copies);
    batch_copy(entry(pass, LAST_VALUE), curves->one);
}

static void make_block(const struct pass *pass, size_t index)
{
    const struct curve_set *curves = &pass->curves;
    const size_t half = pass->plan.block / 2;
    struct points halves[4];
    for (size_t i = 0; i < 4; i++)
        halves[i] = points_part(curves, block_at(pass, index - 1 + i / 2), i % 2 * half, half);
    for (size_t i = 2; i < 4; i++)
        points_add(curves, halves[i], halves[i - 1], small_points(pass, LEAP, 1), halves[i - 2]);
}

static void follow_last_value(const struct pass *pass, struct points giants)
{
    const struct curve_set *curves = &pass->curves;
    const size_t half = pass->plan.block / 2;
    const struct points a = points_part(curves, giants, 0, half);
    const struct points b = points_part(curves, giants, half, half);
    const struct batch factors = list_part(curves, row(pass), 0, half + 2);
    batch_multiply(list_part(curves, factors, 0, half), minus(a.x, a.z), minus(b.x, b.z));
    batch_copy(list_part(curves, factors, half, 1), entry(pass, DENOMINATOR_POWER));
    batch_copy(list_part(curves, factors, half + 1, 1), entry(pass, LAST_VALUE));
    fold_product(factors, curves->sets);
    batch_copy(entry(pass, LAST_VALUE), factors);
}

static void take_block(const struct pass *pass, size_t index)
{
    const struct curve_set *curves = &pass->curves;
    const size_t block = pass->plan.block;
    if (index > 0)
        make_block(pass, index);

    const struct points giants = block_at(pass, index), spare = block_at(pass, index + 1);
    const struct batch denominator = list_part(curves, curves->prepared, 0, 1);
    batch_prepare(denominator, just(entry(pass, DENOMINATOR)));
    batch_multiply_by(list_part(curves, row(pass), 0, block), just(giants.x),
                      just(list_repeated(curves, denominator, block)));
    batch_copy(spare.x, giants.z);
    evaluator_add_fractions(pass->evaluator, row(pass), spare.x, spare.z);

    follow_last_value(pass, giants);
    expect_zeros(pass, points_audit(curves, giants, small_points(pass, AUDITED_STEP, 1)));
}

/* The product so far takes the place of the value that is only a check. */
static void multiply_values(const struct pass *pass, struct batch product)
{
    const struct curve_set *curves = &pass->curves;
    const size_t babies = pass->plan.degree - 1;
    const struct batch factors = list_part(curves, curves->scratch[1], 0, babies + 1);
    batch_copy(list_part(curves, factors, 0, babies), row(pass));
    batch_copy(list_part(curves, factors, babies, 1), product);
    fold_product(factors, curves->sets);
    batch_copy(product, factors);
}

static void conclude(const struct pass *pass)
{
    multiply_values(pass, entry(pass, PRODUCTS));
    multiply_values(pass, entry(pass, PRODUCTS + 1));
    expect_equal(pass, LAST_VALUE, list_part(&pass->curves, row(pass), pass->plan.degree - 1, 1));
    fold_sum(row(pass), pass->plan.sets);
    expect_equal(pass, FOLDED, row(pass));

    /* The error began as the negative of their sum. */
    expect_zeros(pass, list_part(&pass->curves, pass->small, 0, INPUTS));
}

void pass_step(struct pass *pass, size_t step)
{
    switch (ecm_plan_part_at(&pass->plan, step)) {
    case PART_POINTS:
        make_sides(pass);
        break;
    case PART_TREE:
        take_babies(pass);
        begin_giants(pass);
        break;
    case PART_BLOCK:
        take_block(pass, step - PART_BLOCK);
        break;
    case PART_VALUES:
        evaluator_sum_values(pass->evaluator, entry(pass, FOLDED), row(pass));
        evaluator_get_values(pass->evaluator, row(pass));
        break;
    default:
        conclude(pass);
    }
}

int pass_read(struct pass *pass, mpz_t *products, struct error *err)
{
    const size_t sets = pass->plan.sets;
    mpz_t *again = numbers_make(sets);
    int rc = batch_get(again, pass->error, err);
    bool holds = mpz_sgn(again[0]) == 0;
    if (rc == 0)
        rc = batch_get(products, entry(pass, PRODUCTS), err);
    if (rc == 0)
        rc = batch_get(again, entry(pass, PRODUCTS + 1), err);
    for (size_t s = 0; s < sets; s++)
        holds &= mpz_cmp(products[s], again[s]) == 0;

    /* A table of the ring's that went wrong late spoils both products alike, and leaves the error
     * at zero. After an import, the next wait looks at the tables. */
    batch_set(pass->error, again);
    numbers_release(again, sets);
    return rc < 0 ? -1 : holds;
}
