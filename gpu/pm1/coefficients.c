#include "gpu/pm1/coefficients.h"

#include <sys/param.h>

#include "gpu/polynomial/fold.h"
#include "gpu/residue/convolution.h"

/* Repeats the first `have` members of x up to its end, each copy base^step times the one before. */
static void extend(struct scan *scan, struct batch x, size_t have, wide step)
{
    const struct batch factor = batch_of_multiplicand(scan->by_spare);
    scan_power(scan, step);
    for (; have < x.count; have *= 2) {
        const size_t count = MIN(have, x.count - have);
        multiplicand_set(scan->by_spare, scan->spare);
        batch_multiply_by(batch_part(x, have, count), just(batch_part(x, 0, count)), just(factor));
        residue_square(scan->spare, scan->spare, 1);
    }
}

/* x_i = base^(first + i step). */
static void list_powers(struct scan *scan, struct batch x, wide first, wide step)
{
    scan_power(scan, first);
    batch_copy(batch_member(x, 0), batch_of(scan->spare));
    extend(scan, x, 1, step);
}

/* Multiplies every `2 gap`-th member from `first` on by the one that lies `gap` before it. */
static void multiply_across(struct batch x, size_t first, size_t gap)
{
    if (first >= x.count)
        return;
    const size_t count = howmany(x.count - first, 2 * gap);
    const struct batch later = batch_spaced(x, first, count, 2 * (ptrdiff_t)gap);
    const struct batch earlier = batch_spaced(x, first - gap, count, 2 * (ptrdiff_t)gap);
    batch_multiply(later, just(later), just(earlier));
}

/* x_i = x_0 ... x_i, at two multiplications each: up a binary tree, and down it again. */
static void accumulate(struct batch x)
{
    size_t gap = 1;
    for (; 2 * gap <= x.count; gap *= 2)
        multiply_across(x, 2 * gap - 1, gap);
    for (; gap > 0; gap /= 2)
        multiply_across(x, 3 * gap - 1, gap);
}

/* P = 1 - Y, for the sumset {0}. */
static void begin(struct coefficients *self, struct scan *scan)
{
    const struct batch one = batch_of(scan->one), p = self->scratch[0];
    batch_copy(batch_member(p, 0), one);
    batch_add(batch_member(p, 1), minus(one, one));
    batch_add(batch_member(p, 1), minus(batch_member(p, 1), one));
    self->degree = 1;
    self->copies = 1;
}

/* Q(Y) = P(Y) Q(x^step Y), where Q starts as P. Q is in the first scratch as residues, and P in the
 * second as multiplicands. Of the very last Q only the upper half is made. */
static void multiply_copy_in(struct coefficients *self, struct scan *scan)
{
    const struct progression *progression = &self->sumset->progressions[self->progression];
    const size_t degree = self->copies * self->degree, new_degree = degree + self->degree;
    const struct batch q = batch_part(self->scratch[0], 0, degree + 1);
    const struct batch p = batch_part(self->scratch[1], 0, self->degree + 1);
    const struct batch other = batch_part(self->half, 0, degree + 1);
    if (self->copies == 1)
        batch_prepare(p, just(q));
    list_powers(scan, other, 0, progression->step);
    batch_multiply(other, just(other), just(q));
    batch_prepare(q, just(other));

    const size_t from = new_degree == self->sumset->size ? degree : 0;
    const struct batch sums = batch_part(self->half, 0, new_degree + 1 - from);
    convolve(&(struct convolution){sequence_of(p), sequence_of(q), sequence_of(sums), from});
    batch_restore(batch_part(self->scratch[0], 0, sums.count), sums);

    if (++self->copies == progression->length) {
        self->degree = new_degree;
        self->copies = 1;
        self->progression++;
    }
}

/* The weight of h_d is 1, and that of h_j is x^reach r^(2j + 1) times that of h_(j+1). */
static void weigh(struct coefficients *self, struct scan *scan)
{
    const struct sumset *sumset = self->sumset;
    const size_t d = sumset->size / 2;
    const struct batch weights = batch_part(self->scratch[1], 0, d);
    const struct batch weighed = batch_part(self->scratch[0], 0, d);
    list_powers(scan, weights, sumset->reach + sumset->stride / 2, sumset->stride);
    accumulate(batch_spaced(weights, d - 1, d, -1));
    batch_multiply(weighed, just(weighed), just(weights));
    batch_prepare(self->half, just(self->scratch[0]));
}

bool coefficients_step(struct coefficients *self, struct scan *scan)
{
    if (self->progression == self->sumset->count) {
        weigh(self, scan);
        return true;
    }
    if (self->degree == 0)
        begin(self, scan);
    multiply_copy_in(self, scan);
    return false;
}

double coefficients_fraction(const struct coefficients *self)
{
    return (double)(self->copies * self->degree) / (double)self->sumset->size;
}

/* The sum is r^((k - d) (k - d + 1)) times the product of x^reach - x^a r^(2k + 1) over all a. */
struct batch coefficients_predict(const struct coefficients *self, struct scan *scan, uint64_t k)
{
    const struct sumset *sumset = self->sumset;
    const size_t d = sumset->size / 2, last = sumset->count - 1;
    const struct batch spare = batch_of(scan->spare);
    const struct batch roots = batch_part(self->scratch[0], 0, d);
    const struct batch more_roots = batch_part(self->scratch[1], 0, d);

    scan_power(scan, (wide)(2 * k + 1) * (sumset->stride / 2));
    batch_copy(batch_member(roots, 0), spare);
    size_t have = 1;
    for (size_t i = 0; i < last; i++) {
        const struct progression *progression = &sumset->progressions[i];
        extend(scan, batch_part(roots, 0, have * progression->length), have, progression->step);
        have *= progression->length;
    }
    scan_power(scan, sumset->progressions[last].step);
    batch_multiply(more_roots, just(roots), just(spare));

    scan_power(scan, sumset->reach);
    batch_multiply(roots, minus(roots, spare), minus(more_roots, spare));
    fold_product(roots, 1);
    const struct batch sum = batch_member(roots, 0);
    const wide t = k >= d ? k - d : d - k - 1;
    scan_power(scan, t * (t + 1) * (sumset->stride / 2));
    batch_multiply(sum, just(sum), just(spare));
    return sum;
}
