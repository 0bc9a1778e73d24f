/* The curves go through in groups, and each group through its passes in order. */
#include "gpu/ecm/stage2.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "gpu/ecm/stage2_pass.h"
#include "gpu/number/numbers.h"

/* Before a checkpoint, a pass that is this near its end is finished. */
static const double seconds_to_finish_pass = 5;

struct ecm_stage2 {
    struct guard *guard;
    struct ecm_costs costs;
    struct curve *curves;
    size_t count, finished; /* so many from the first have covered b2 */
    uint64_t b1, b2;

    struct ecm_plan plan;
    struct pass *pass; /* NULL while it has no registers */

    /* The pass in hand: its curves, what all of them had covered, and its next step. */
    struct curve *group;
    uint64_t covered;
    size_t step;
};

static uint64_t least_covered(const struct curve *curves, size_t count)
{
    uint64_t least = UINT64_MAX;
    for (size_t i = 0; i < count; i++)
        least = MIN(least, curves[i].covered);
    return least;
}

static bool is_done(struct ecm_stage2 *self)
{
    while (self->finished < self->count && self->curves[self->finished].covered >= self->b2)
        self->finished++;
    return self->finished == self->count;
}

static void make_plan(struct ecm_stage2 *self, const struct plan_limits *limits)
{
    const size_t left = self->count - self->finished;
    const uint64_t from = least_covered(self->curves + self->finished, left);
    self->plan = ecm_plan_choose(&self->costs, limits, left, from, self->b2);
}

static void release_registers(struct ecm_stage2 *self)
{
    pass_close(self->pass);
    self->pass = NULL;
    self->step = 0;
}

/* The plan is made again for each ring, whose registers only it can tell the size of. */
static int take_registers(struct ecm_stage2 *self, struct error *err)
{
    struct ring *ring = self->guard->ring;
    const struct plan_limits limits = {ring_register_size(ring), ring_largest_batch(ring),
                                       ring_full_batch(ring), self->guard->options.terms};
    make_plan(self, &limits);
    self->pass = pass_open(ring, self->costs.exponent, &self->plan, err);
    if (!self->pass)
        return -1;
    log_debug("M%" PRIu64 ": stage 2 with D = %" PRIu64 ", %zu giants and %zu curves a pass, %s",
              self->costs.exponent, self->plan.stride, self->plan.blocks * self->plan.block,
              self->plan.sets, ring_describe(ring));
    return 0;
}

struct ecm_stage2 *ecm_stage2_open(struct guard *guard, const struct ecm_costs *costs,
                                   struct curve *curves, size_t count, uint64_t b1, uint64_t b2,
                                   struct error *err)
{
    struct ecm_stage2 *self = memory_new(1, sizeof *self);
    *self = (struct ecm_stage2){guard, *costs, curves, count, .b1 = b1, .b2 = b2};
    if (is_done(self))
        return self;

    make_plan(self, NULL);
    guard->options.terms = self->plan.terms;
    guard->options.batch = self->plan.degree * self->plan.sets;
    guard->options.guarded = false;
    if (need_open_ring(ecm_plan_least(), guard, costs->memory, err) < 0) {
        ecm_stage2_close(self);
        return NULL;
    }
    return self;
}

void ecm_stage2_close(struct ecm_stage2 *self)
{
    if (!self)
        return;
    release_registers(self);
    guard_close(self->guard);
    free(self);
}

/* A last group that would be short takes in curves that are finished. */
static void begin_pass(struct ecm_stage2 *self)
{
    self->group = self->curves + MIN(self->finished, self->count - self->plan.sets);
    self->covered = least_covered(self->group, self->plan.sets);
    pass_begin(self->pass, self->group, self->covered);
}

static int fail(struct ecm_stage2 *self, enum fault fault, struct error *err)
{
    release_registers(self);
    return guard_fail(self->guard, fault, self->covered, err);
}

static bool any_is_zeroed(const struct ecm_stage2 *self, mpz_t *products)
{
    for (size_t s = 0; s < self->plan.sets; s++)
        if (mpz_sgn(products[s]) == 0 && self->costs.exponent >= ECM_ZERO_IS_TRUE_BELOW)
            return true;
    return false;
}

static int accept(struct ecm_stage2 *self, mpz_t *products, struct error *err)
{
    const uint64_t reach = ecm_plan_reach(&self->plan, self->covered);
    for (size_t s = 0; s < self->plan.sets; s++) {
        struct curve *curve = &self->group[s];
        if (curve->covered < MIN(reach, self->b2)) {
            mpz_swap(curve->product, products[s]);
            curve->covered = reach;
        }
    }
    self->step = 0;
    if (guard_is_strained(self->guard))
        release_registers(self);
    return guard_pass(self->guard, reach, err);
}

static int judge_pass(struct ecm_stage2 *self, mpz_t *products, struct error *err)
{
    const int holds = pass_read(self->pass, products, err);
    if (holds < 0 || guard_wait(self->guard, err) < 0)
        return -1;
    if (!holds || guard_is_suspect(self->guard))
        return fail(self, FAULT_MISMATCH, err);
    if (any_is_zeroed(self, products))
        return fail(self, FAULT_ZERO, err);
    return accept(self, products, err);
}

static int end_pass(struct ecm_stage2 *self, struct error *err)
{
    const size_t sets = self->plan.sets;
    mpz_t *products = numbers_make(sets);
    const int rc = judge_pass(self, products, err);
    numbers_release(products, sets);
    return rc;
}

static int take_step(struct ecm_stage2 *self, struct error *err)
{
    if (!self->pass && take_registers(self, err) < 0)
        return -1;
    if (self->step == 0)
        begin_pass(self);
    pass_step(self->pass, self->step++);
    if (guard_wait(self->guard, err) < 0)
        return -1;
    if (guard_is_suspect(self->guard))
        return fail(self, FAULT_ROUNDOFF, err);
    if (ecm_plan_part_at(&self->plan, self->step) == PARTS)
        return end_pass(self, err);
    return 0;
}

int ecm_stage2_advance(struct ecm_stage2 *self, double seconds, struct error *err)
{
    const double deadline = clock_seconds() + seconds;
    while (!is_done(self)) {
        if (take_step(self, err) < 0)
            return -1;
        if (clock_seconds() >= deadline || !self->pass)
            break;
    }
    return is_done(self);
}

int ecm_stage2_check(struct ecm_stage2 *self, struct error *err)
{
    const double left = ecm_plan_seconds_before(&self->plan, SIZE_MAX) -
                        ecm_plan_seconds_before(&self->plan, self->step);
    while (self->step > 0 && left <= seconds_to_finish_pass)
        if (take_step(self, err) < 0)
            return -1;
    return 0;
}

double ecm_stage2_fraction(const struct ecm_stage2 *self)
{
    double done = 0;
    for (size_t i = 0; i < self->count; i++)
        done += (double)(MIN(self->curves[i].covered, self->b2) - self->b1);

    if (self->step > 0) {
        const uint64_t reach = MIN(ecm_plan_reach(&self->plan, self->covered), self->b2);
        const double share = ecm_plan_seconds_before(&self->plan, self->step) /
                             ecm_plan_seconds_before(&self->plan, SIZE_MAX);
        for (size_t s = 0; s < self->plan.sets; s++)
            done += share * (double)(reach - MIN(self->group[s].covered, reach));
    }
    return done / ((double)self->count * (double)(self->b2 - self->b1));
}
