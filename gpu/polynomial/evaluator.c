/* With y = 1 / X, let F* = y^n F, and R = 1 / F*. A series U = u_0 + u_1 y + ... stands for H / F.
 * As F* U is a polynomial of degree below n, any n successive terms of U determine the next.
 * Times a monic polynomial S of degree s, U becomes the terms of S* U from y^s on. */
#include "gpu/polynomial/evaluator.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/polynomial/monic.h"

enum { MAX_LEVELS = 32 };
enum { ZERO, ONE, ONE_PREPARED, CONSTANTS };

struct evaluator {
    struct lists lists;
    size_t n, known; /* so many terms of the series are up to date */
    struct batch constants;

    /* Lists of multiplicands: the tree's levels below F; F; R; U, which is twice as long; a spare.
     */
    struct batch levels[MAX_LEVELS], f, reciprocal, series, spare;
};

static unsigned levels_over(size_t n)
{
    unsigned levels = 0;
    while ((size_t)1 << levels < n)
        levels++;
    return levels;
}

static int allocate(struct evaluator *self, struct ring *ring, struct error *err)
{
    const size_t list = self->n * self->lists.sets;
    for (unsigned i = 0; i < levels_over(self->n); i++)
        if (batch_new(&self->levels[i], ring, list, err) < 0)
            return -1;
    if (batch_new(&self->f, ring, list, err) < 0 || batch_new(&self->spare, ring, list, err) < 0)
        return -1;
    if (batch_new(&self->reciprocal, ring, list, err) < 0)
        return -1;
    if (batch_new(&self->series, ring, 2 * list, err) < 0)
        return -1;
    return batch_new(&self->constants, ring, CONSTANTS, err);
}

struct evaluator *evaluator_open(struct ring *ring, size_t n, size_t sets, struct error *err)
{
    struct evaluator *self = memory_new(1, sizeof *self);
    self->n = n;
    self->lists.sets = sets;
    if (allocate(self, ring, err) < 0) {
        evaluator_close(self);
        return NULL;
    }
    self->lists.one = batch_member(self->constants, ONE);
    self->lists.one_prepared = batch_member(self->constants, ONE_PREPARED);
    batch_fill(self->lists.one, 1);
    batch_prepare(self->lists.one_prepared, just(self->lists.one));
    return self;
}

void evaluator_close(struct evaluator *self)
{
    if (!self)
        return;
    for (unsigned i = 0; i < MAX_LEVELS; i++)
        batch_free(&self->levels[i]);
    batch_free(&self->f);
    batch_free(&self->reciprocal);
    batch_free(&self->series);
    batch_free(&self->spare);
    batch_free(&self->constants);
    free(self);
}

/* Turns a convolution's sums into multiplicands that can be multiplied again, by way of x. */
static void carry(struct batch sums, struct batch x)
{
    x = batch_part(x, 0, sums.count);
    batch_restore(x, sums);
    batch_prepare(sums, just(x));
}

/* Newton's step. From the `known` terms K of U or of R, the next `more` are those of -R (F* K) /
 * y^known. It takes as many terms of R. */
static void extend(struct evaluator *self, struct batch series, size_t known, size_t more,
                   struct batch x)
{
    const struct lists *lists = &self->lists;
    const size_t used = MIN(known, self->n), degree = MIN(self->n, used + more - 1);
    const struct sequence next = list_sequence(lists, series, one_span(known, more));
    convolve(&(struct convolution){
        .a = list_reversed_monic(lists, self->f, one_span(self->n - degree, degree)),
        .b = list_sequence(lists, series, one_span(known - used, used)),
        .out = next,
        .first = used,
    });

    const struct batch terms = list_entries(lists, series, known, more);
    x = batch_part(x, 0, terms.count);
    batch_restore(x, terms);
    batch_prepare(terms, minus(batch_member(self->constants, ZERO), x));
    convolve(&(struct convolution){
        .a = list_sequence(lists, self->reciprocal, one_span(0, more)), .b = next, .out = next});
    carry(terms, x);
}

static void find_reciprocal(struct evaluator *self, struct batch x)
{
    batch_copy(list_entries(&self->lists, self->reciprocal, 0, 1), self->lists.one_prepared);
    size_t known = 1;
    for (unsigned left = levels_over(self->n); left > 0; left--) {
        const size_t wanted = howmany(self->n, (size_t)1 << (left - 1));
        extend(self, self->reciprocal, known, wanted - known, x);
        known = wanted;
    }
}

void evaluator_set_points(struct evaluator *self, struct batch x)
{
    const struct lists *lists = &self->lists;
    const size_t n = self->n;
    for (unsigned i = 0; i < levels_over(n); i++)
        tree_multiply_pairs(lists, x, (size_t)1 << i, self->levels[i], self->spare);
    batch_prepare(self->f, just(x));
    find_reciprocal(self, x);

    /* H = 1, so U = y^(n - 1) R. */
    batch_copy(list_entries(lists, self->series, 0, n - 1), batch_member(self->constants, ZERO));
    batch_copy(list_entries(lists, self->series, n - 1, n), self->reciprocal);
    self->known = 2 * n - 1;
}

void evaluator_multiply_points(const struct evaluator *self, struct batch products)
{
    batch_restore(products, list_entries(&self->lists, self->f, 0, 1));
}

/* In each span: out = the series times the monic polynomial. */
static void shift_series(const struct evaluator *self, const struct lists *lists,
                         struct sequence out, struct spans series, struct batch list,
                         struct spans polynomial)
{
    convolve(&(struct convolution){.a = list_reversed_monic(lists, list, polynomial),
                                   .b = list_sequence(lists, self->series, series),
                                   .out = out,
                                   .first = polynomial.size});
}

static void add_factors(struct evaluator *self, const struct lists *lists, struct batch x,
                        size_t count)
{
    const size_t n = self->n;
    const struct batch g = list_entries(lists, x, 0, count);
    for (size_t degree = 1; degree < count; degree *= 2)
        tree_multiply_pairs(lists, g, degree, self->spare, self->spare);
    batch_prepare(batch_part(self->spare, 0, g.count), just(g));

    if (self->known < n + count)
        extend(self, self->series, self->known, n + count - self->known, x);
    shift_series(self, lists, list_sequence(lists, self->series, one_span(0, n)),
                 one_span(0, n + count), self->spare, one_span(0, count));
    carry(list_entries(lists, self->series, 0, n), x);
    self->known = n;
}

void evaluator_add_roots(struct evaluator *self, struct batch x, size_t count)
{
    add_factors(self, &self->lists, x, count);
}

void evaluator_add_fractions(struct evaluator *self, struct batch x, struct batch z,
                             struct batch scratch)
{
    struct lists lists = self->lists;
    lists.leads = z;
    lists.leads_prepared = scratch;
    batch_prepare(scratch, just(z));
    add_factors(self, &lists, x, z.count / lists.sets);
}

/* Entry i becomes n - i. */
static void count_down(const struct evaluator *self, struct batch x)
{
    const struct lists *lists = &self->lists;
    const size_t n = self->n;
    batch_copy(list_entries(lists, x, n - 1, 1), lists->one);
    for (size_t done = 1; done < n; done *= 2) {
        const size_t more = MIN(done, n - done);
        const struct batch largest = batch_member(list_entries(lists, x, n - done, 1), 0);
        batch_add(list_entries(lists, x, n - done - more, more),
                  plus(list_entries(lists, x, n - more, more), largest));
    }
}

void evaluator_sum_values(struct evaluator *self, struct batch sums, struct batch x)
{
    /* x = F', from the top down. */
    const struct lists *lists = &self->lists;
    const size_t n = self->n, sets = lists->sets;
    count_down(self, x);
    const struct batch below_top = list_entries(lists, x, 1, n - 1);
    batch_multiply_by(below_top, just(below_top),
                      just(batch_grid(self->f, (n - 1) * sets, sets, 1, n - 1, -(ptrdiff_t)sets)));

    batch_prepare(self->spare, just(x));
    convolve(&(struct convolution){.a = list_sequence(lists, self->spare, one_span(0, n)),
                                   .b = list_sequence(lists, self->series, one_span(0, n)),
                                   .out = list_sequence(lists, self->spare, one_span(0, 1)),
                                   .first = n - 1});
    batch_restore(sums, list_entries(lists, self->spare, 0, 1));
}

/* A child's series is its parent's times its sibling. At a leaf X + a, u_0 is H(-a). */
void evaluator_get_values(struct evaluator *self, struct batch x)
{
    const struct lists *lists = &self->lists;
    size_t restored = 0;
    for (unsigned i = levels_over(self->n); i-- > 0;) {
        const struct level level = tree_level(self->n, (size_t)1 << i);
        for (size_t g = 0; g < level.group_count; g++) {
            const struct siblings *pairs = &level.groups[g];
            shift_series(self, lists, list_sequence(lists, self->spare, pairs->left), pairs->parent,
                         self->levels[i], pairs->right);
            shift_series(self, lists, list_sequence(lists, self->spare, pairs->right),
                         pairs->parent, self->levels[i], pairs->left);
        }
        const struct batch children = list_entries(lists, x, 0, level.paired);
        batch_restore(children, list_entries(lists, self->spare, 0, level.paired));
        if (i > 0)
            batch_prepare(list_entries(lists, self->series, 0, level.paired), just(children));
        restored = level.paired;
    }
    const size_t alone = self->n - restored;
    batch_restore(list_entries(lists, x, restored, alone),
                  list_entries(lists, self->series, restored, alone));
}

struct evaluator_needs evaluator_needs(size_t n)
{
    /* Restoring and preparing a register, and a level of a tree but for its convolutions. */
    const double carry_cost = 1.3;
    double carries = 0, products = 0;
    for (size_t degree = 1; degree < n; degree *= 2) {
        const double paired = (double)tree_level(n, degree).paired;
        const size_t length = MAX(2 * degree, 4);
        carries += carry_cost * paired;
        products += convolution_cost(length) * paired / (double)(2 * degree);
    }
    const double whole_product = convolution_cost(2 * n) + carry_cost * (double)n;
    return (struct evaluator_needs){
        .registers = (levels_over(n) + 5) * n + CONSTANTS,
        .terms = convolution_terms(n + 1),
        .set_points = carries + products + 2.5 * whole_product,
        .add_roots = carries + products + 3 * whole_product,
        .sum_values = 2.75 * (double)n + convolution_cost(n),
        .get_values = carries + 2 * products,
    };
}
