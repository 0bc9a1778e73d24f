#include "gpu/residue/batch.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/backend.h"

struct sum just(struct batch a)
{
    return (struct sum){.a = a};
}

struct sum plus(struct batch a, struct batch b)
{
    return (struct sum){a, b, 1};
}

struct sum minus(struct batch a, struct batch b)
{
    return (struct sum){a, b, -1};
}

struct batch batch_of(const struct residue *x)
{
    return (struct batch){.store = (struct residue *)x, .count = x->count, .run = 1, .leap = 1};
}

struct batch batch_of_multiplicand(const struct multiplicand *m)
{
    return batch_of(&m->storage);
}

int batch_new(struct batch *x, struct ring *ring, size_t count, struct error *err)
{
    *x = (struct batch){0};
    struct residue *store = memory_new(1, sizeof *store);
    if (ring_allocate(ring, store, MAX(count, 1), err) < 0) {
        free(store);
        return -1;
    }
    store->may_be_transformed = true;
    *x = batch_part(batch_of(store), 0, count);
    return 0;
}

void batch_free(struct batch *x)
{
    residue_free(x->store);
    *x = (struct batch){0};
}

size_t ring_largest_batch(const struct ring *ring)
{
    return ring->largest_batch;
}

size_t ring_full_batch(const struct ring *ring)
{
    return ring->full_batch;
}

size_t ring_ideal_batch(const struct ring *ring)
{
    return MAX(ring->ideal_batch, ring->full_batch);
}

/* Negative steps and leaps wrap round, as unsigned numbers do. */
size_t batch_index(struct batch x, size_t i)
{
    const size_t j = x.skip + i;
    return x.first + j % x.run * (size_t)x.step + j / x.run * (size_t)x.leap;
}

struct batch batch_part(struct batch x, size_t first, size_t count)
{
    const size_t j = x.skip + first;
    x.first += j / x.run * (size_t)x.leap;
    x.skip = j % x.run;
    x.count = count;
    return x;
}

struct batch batch_member(struct batch x, size_t i)
{
    return batch_part(batch_of(x.store), batch_index(x, i), 1);
}

struct batch batch_spaced(struct batch x, size_t first, size_t count, ptrdiff_t step)
{
    x = batch_part(x, first, count);
    x.leap *= step;
    return x;
}

struct batch batch_grid(struct batch x, size_t first, size_t run, ptrdiff_t step, size_t runs,
                        ptrdiff_t leap)
{
    if (run <= 1)
        return batch_spaced(x, first, run * runs, leap);
    if (runs == 1 || leap == (ptrdiff_t)run * step)
        return batch_spaced(x, first, run * runs, step);
    struct batch grid = batch_spaced(x, first, run * runs, leap);
    grid.run = run;
    grid.step = step * x.leap;
    return grid;
}

bool batch_is_same(struct batch x, struct batch y)
{
    if (x.store != y.store || x.count != y.count)
        return false;
    if (x.count == 1)
        return batch_index(x, 0) == batch_index(y, 0);
    return x.first == y.first && x.run == y.run && x.skip == y.skip && x.step == y.step &&
           x.leap == y.leap;
}

struct sum sum_part(struct sum a, size_t first, size_t count)
{
    if (a.a.store)
        a.a = batch_part(a.a, first, count);
    if (a.sign)
        a.b = batch_part(a.b, first, count);
    return a;
}

/* A source, with as many members as the destination. */
static struct batch fit(struct batch a, struct batch x)
{
    if (a.count == 1)
        return batch_spaced(batch_member(a, 0), 0, x.count, 0);
    return batch_part(a, 0, x.count);
}

static struct sum fit_sum(struct sum a, struct batch x)
{
    a.a = fit(a.a, x);
    if (a.sign)
        a.b = fit(a.b, x);
    return a;
}

static const struct backend *backend_of(struct batch x)
{
    return x.store->ring->backend;
}

void batch_set(struct batch x, mpz_t *values)
{
    if (x.count)
        backend_of(x)->set(x, values);
}

int batch_get(mpz_t *values, struct batch x, struct error *err)
{
    if (x.count == 0)
        return 0;
    backend_of(x)->get(values, x);
    return ring_report(x.store->ring, err);
}

void batch_fill(struct batch x, unsigned long value)
{
    if (x.count == 0)
        return;
    mpz_t number;
    mpz_init_set_ui(number, value);
    batch_set(batch_member(x, 0), &number);
    mpz_clear(number);
    batch_copy(batch_part(x, 1, x.count - 1), batch_member(x, 0));
}

void batch_copy(struct batch x, struct batch a)
{
    if (x.count && !batch_is_same(x, fit(a, x)))
        backend_of(x)->copy(x, fit(a, x));
}

void batch_add(struct batch x, struct sum a)
{
    if (a.sign == 0)
        batch_copy(x, a.a);
    else if (x.count)
        backend_of(x)->add(x, fit_sum(a, x));
}

void batch_square(struct batch x, struct sum a)
{
    if (x.count)
        backend_of(x)->square(x, fit_sum(a, x), 1, NOTHING_MORE);
}

static bool is_one_for_all(struct sum a)
{
    return a.a.count == 1 && (a.sign == 0 || a.b.count == 1);
}

static void multiply_by_preparing(struct batch x, struct sum a, struct sum b)
{
    const struct batch scratch = x.store->ring->scratch;
    if (is_one_for_all(b)) {
        batch_prepare(batch_member(scratch, 0), b);
        batch_multiply_by(x, a, just(batch_member(scratch, 0)));
        return;
    }
    a = fit_sum(a, x);
    b = fit_sum(b, x);
    const size_t each = howmany(x.count, howmany(x.count, scratch.count));
    for (size_t first = 0; first < x.count; first += each) {
        const size_t count = MIN(each, x.count - first);
        const struct batch m = batch_part(scratch, 0, count);
        batch_prepare(m, sum_part(b, first, count));
        batch_multiply_by(batch_part(x, first, count), sum_part(a, first, count), just(m));
    }
}

void batch_multiply(struct batch x, struct sum a, struct sum b)
{
    if (x.count == 0)
        return;
    if (backend_of(x)->multiply)
        backend_of(x)->multiply(x, fit_sum(a, x), fit_sum(b, x));
    else
        multiply_by_preparing(x, a, b);
}

void batch_prepare(struct batch m, struct sum a)
{
    if (m.count)
        backend_of(m)->prepare(m, fit_sum(a, m));
}

void batch_restore(struct batch x, struct batch m)
{
    if (x.count)
        backend_of(x)->restore(x, fit(m, x));
}

void batch_multiply_by(struct batch x, struct sum a, struct sum m)
{
    if (x.count)
        backend_of(x)->multiply_by(x, fit_sum(a, x), fit_sum(m, x));
}
