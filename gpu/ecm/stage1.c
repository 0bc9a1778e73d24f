#include "gpu/ecm/stage1.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/checked/pace.h"
#include "gpu/device/stopwatch.h"
#include "gpu/ecm/multiplier.h"
#include "gpu/number/numbers.h"
#include "gpu/number/smooth.h"

/* A stop loses the leg in hand, and a short leg spends more on its table. */
static const double leg_seconds = 10;
enum { LEAST_LEG_BITS = 32, MOST_LEG_BITS = 1 << 20, PRODUCTS_A_BIT = 8 };

/* Registers for each curve: at the set-up, which takes the most, and later beside the table. */
enum {
    SET_UP_REGISTERS = EDWARDS_VALUES + FAMILY_ROOMS,
    WORKING_REGISTERS = EDWARDS_VALUES + EDWARDS_CHECK_ROOMS,
};
_Static_assert(WORKING_REGISTERS + EDWARDS_TABLES <= SET_UP_REGISTERS, "a table fits");

/* For each member of a full batch, a routine that runs step by step has the script's temporaries
 * and the factors that it keeps. */
enum { ROUTINE_REGISTERS = 11 };

/* Even a few curves get a GPU's ring for batches, whose costs are those that stage 2 will have. */
enum { LEAST_GPU_BATCH = 256 };

struct leg {
    uint64_t to;
    struct calls calls;
    size_t made; /* of the calls; 0 between legs */
};

struct ecm_stage1 {
    struct guard *guard;
    struct ecm_points *points;
    size_t count;
    uint64_t b1, memory;
    double leg_seconds;

    /* On the device. The routine is NULL while there is nothing there. */
    struct routine *routine;
    struct batch curves, tables[EDWARDS_TABLES];
    size_t entries;
    struct calculator checker;

    uint64_t bound; /* where the leg in hand began, or the next will */
    struct leg leg;
    unsigned legs; /* begun */

    struct pace pace; /* of products on all the curves */
    double set_up_seconds, call_seconds, check_seconds;
};

void ecm_points_clear(struct ecm_points *points)
{
    numbers_release(points->values, EDWARDS_VALUES * points->sigmas.count);
    points->values = NULL;
    points->reached = 0;
}

struct need ecm_stage1_least(void)
{
    return (struct need){SET_UP_REGISTERS, ROUTINE_REGISTERS};
}

int ecm_stage1_open_ring(struct guard *guard, enum curve_family family, size_t curves,
                         uint64_t memory, struct error *err)
{
    if (guard->ring)
        return 0;
    if (guard->device && guard->device->info.is_gpu)
        curves = MAX(curves, LEAST_GPU_BATCH);

    /* Members that no curve will fill would only take memory. */
    const struct need least = ecm_stage1_least();
    const size_t fitting = memory / need_bytes(least, need_nominal_register(guard->exponent), 1);
    guard->options.terms = 0;
    guard->options.script = edwards_script(family_is_twisted(family));
    guard->options.batch = MAX(1, MIN(curves, fitting));
    return need_open_ring(least, guard, memory, err);
}

void ecm_stage1_close_ring(struct guard *guard)
{
    guard_close(guard);
    guard->options.script = NULL;
}

size_t ecm_stage1_room(const struct ring *ring, uint64_t memory)
{
    const struct need routine = {.for_each_member = ROUTINE_REGISTERS};
    const size_t room = need_leaves(routine, ring, memory) / SET_UP_REGISTERS;
    return MAX(1, MIN(room, ring_largest_batch(ring) / EDWARDS_VALUES));
}

struct ecm_stage1 *ecm_stage1_new(struct guard *guard, struct ecm_points *points, uint64_t b1,
                                  uint64_t memory, double period)
{
    struct ecm_stage1 *self = memory_new(1, sizeof *self);
    *self = (struct ecm_stage1){guard,
                                points,
                                points->sigmas.count,
                                b1,
                                memory,
                                fmin(leg_seconds, period),
                                .bound = points->reached};
    return self;
}

static void drop_leg(struct ecm_stage1 *self)
{
    free(self->leg.calls.list);
    self->leg = (struct leg){0};
}

/* All that is not verified goes with them. */
static void release_registers(struct ecm_stage1 *self)
{
    routine_close(self->routine);
    self->routine = NULL;
    calculator_close(&self->checker);
    for (size_t t = 0; t < EDWARDS_TABLES; t++)
        batch_free(&self->tables[t]);
    batch_free(&self->curves);
    drop_leg(self);
    self->bound = self->points->reached;
}

void ecm_stage1_free(struct ecm_stage1 *self)
{
    if (!self)
        return;
    release_registers(self);
    free(self);
}

static double bits_up_to(uint64_t bound)
{
    return (double)bound * M_LOG2E;
}

/* A table takes at most a third of the memory that is left, as its last doublings gain little. */
static size_t entries_wanted(const struct ecm_stage1 *self)
{
    const struct ring *ring = self->guard->ring;
    const struct need rest = {WORKING_REGISTERS * self->count, ROUTINE_REGISTERS};
    size_t most = need_leaves(rest, ring, self->memory) / 3 / EDWARDS_TABLES / self->count;
    most = MIN(most, ring_largest_batch(ring) / self->count);
    const double bits = fmin(bits_up_to(self->b1 - self->bound), MOST_LEG_BITS);
    return multiplier_entries(bits, MIN(most, MULTIPLIER_MOST_ENTRIES));
}

static int take_tables(struct ecm_stage1 *self, struct error *err)
{
    self->entries = entries_wanted(self);
    for (size_t t = 0; t < EDWARDS_TABLES; t++)
        if (batch_new(&self->tables[t], self->guard->ring, self->entries * self->count, err) < 0)
            return -1;
    return 0;
}

static int load_curves(struct ecm_stage1 *self, struct error *err)
{
    struct guard *guard = self->guard;
    if (batch_new(&self->curves, guard->ring, EDWARDS_VALUES * self->count, err) < 0)
        return -1;
    if (self->points->values) {
        batch_set(self->curves, self->points->values);
        return 0;
    }
    const double began = stopwatch_seconds();
    if (family_set_up(self->curves, &self->points->sigmas, guard->ring, guard->exponent, err) < 0 ||
        guard_wait(guard, err) < 0)
        return -1;
    self->set_up_seconds = stopwatch_seconds() - began;
    return 0;
}

static int take_registers(struct ecm_stage1 *self, struct error *err)
{
    struct ring *ring = self->guard->ring;
    if (load_curves(self, err) < 0)
        return -1;
    if (calculator_open(&self->checker, ring, EDWARDS_CHECK_ROOMS, self->count, err) < 0)
        return -1;
    const bool is_twisted = family_is_twisted(self->points->sigmas.family);
    self->routine = routine_open(ring, edwards_script(is_twisted), err);
    if (!self->routine)
        return -1;
    return take_tables(self, err);
}

static int fail(struct ecm_stage1 *self, enum fault fault, struct error *err)
{
    const uint64_t bound = MAX(self->bound, self->leg.to);
    release_registers(self);
    return guard_fail(self->guard, fault, bound, err);
}

/* The curves as they were at `bound`. Within a leg, those points are the table's first entry. */
static int read_curves(const struct ecm_stage1 *self, mpz_t *values, struct error *err)
{
    for (enum edwards_variable v = 0; v < EDWARDS_VALUES; v++) {
        struct batch source = edwards_value(self->curves, v);
        if (v <= EDWARDS_Z && self->leg.made > 0)
            source = batch_part(self->tables[v], 0, self->count);
        if (batch_get(values + v * self->count, source, err) < 0)
            return -1;
    }
    return 0;
}

/* Zeros would pass for a point of any curve, and (0, 1) or (0, -1) for the find of all of M. */
static bool any_is_zeroed(const struct ecm_stage1 *self, mpz_t *values)
{
    if (self->guard->exponent < ECM_ZERO_IS_TRUE_BELOW)
        return false;
    for (size_t i = 0; i < EDWARDS_VALUES * self->count; i++)
        if (mpz_sgn(values[i]) == 0)
            return true;
    return false;
}

/* If the values hold, they change places with those that the points had. */
static int judge(struct ecm_stage1 *self, mpz_t **values, struct error *err)
{
    if (read_curves(self, *values, err) < 0)
        return -1;
    const int holds = edwards_check(&self->checker, *values, self->count, err);
    if (holds < 0 || guard_wait(self->guard, err) < 0)
        return -1;
    if (!holds || guard_is_suspect(self->guard))
        return fail(self, FAULT_OFF_CURVE, err);
    if (any_is_zeroed(self, *values))
        return fail(self, FAULT_ZERO, err);

    mpz_t *older = self->points->values;
    self->points->values = *values;
    self->points->reached = self->bound;
    *values = older;
    if (guard_is_strained(self->guard))
        release_registers(self);
    return guard_pass(self->guard, self->bound, err);
}

int ecm_stage1_check(struct ecm_stage1 *self, struct error *err)
{
    if (self->bound == self->points->reached)
        return 0;
    const double began = stopwatch_seconds();
    const size_t count = EDWARDS_VALUES * self->count;
    mpz_t *values = numbers_make(count);
    const int rc = judge(self, &values, err);
    numbers_release(values, count);
    self->check_seconds = stopwatch_seconds() - began;
    return rc;
}

static double leg_bits(double products)
{
    return fmin(fmax(products / PRODUCTS_A_BIT, LEAST_LEG_BITS), MOST_LEG_BITS);
}

static void begin_leg(struct ecm_stage1 *self)
{
    /* Each failure in a row makes it shorter, so that a card which often fails still gets on. */
    const double seconds = ldexp(self->leg_seconds, -2 * (int)self->guard->failures);
    const double bits = leg_bits((double)pace_batch(&self->pace, seconds));
    self->leg.to = MIN(self->b1, self->bound + (uint64_t)(bits / M_LOG2E));

    const unsigned extra = self->bound ? 1 : family_multiplier(self->points->sigmas.family);
    mpz_t multiplier;
    mpz_init(multiplier);
    smooth_multiplier(multiplier, extra, self->bound, self->leg.to);
    self->leg.calls = multiplier_calls(multiplier, self->entries);
    mpz_clear(multiplier);

    /* The first leg has waited for kernels to be loaded. */
    if (++self->legs == 2) {
        self->pace = (struct pace){0};
        self->call_seconds = 0;
    }
}

static int make_calls(struct ecm_stage1 *self, double seconds, struct error *err)
{
    struct leg *leg = &self->leg;
    const struct call *calls = leg->calls.list + leg->made;
    const uint64_t budget = pace_batch(&self->pace, seconds);
    uint64_t products = 0;
    size_t count = 0;
    while (products < budget && leg->made + count < leg->calls.count)
        products += edwards_cost(calls[count++].formula);

    struct batch batches[SCRIPT_VARIABLES] = {0};
    for (enum edwards_variable v = 0; v < EDWARDS_VALUES; v++)
        batches[v] = edwards_value(self->curves, v);
    for (size_t t = 0; t < EDWARDS_TABLES; t++)
        batches[EDWARDS_TABLE + t] = self->tables[t];

    const double began = stopwatch_seconds();
    routine_run(self->routine, batches, self->count, calls, count);
    if (guard_wait(self->guard, err) < 0)
        return -1;
    leg->made += count;
    const double taken = stopwatch_seconds() - began;
    self->call_seconds += taken;
    if (!ring_was_tuning(self->guard->ring))
        pace_record(&self->pace, products, taken);
    return 0;
}

static int take_step(struct ecm_stage1 *self, double seconds, struct error *err)
{
    struct guard *guard = self->guard;
    if (!self->routine)
        return take_registers(self, err);
    if (self->leg.made == 0)
        begin_leg(self);
    if (make_calls(self, seconds, err) < 0)
        return -1;
    if (guard_is_suspect(guard))
        return fail(self, FAULT_ROUNDOFF, err);
    if (self->leg.made < self->leg.calls.count)
        return 0;

    self->bound = self->leg.to;
    drop_leg(self);
    if (self->bound == self->b1 || guard->failures > 0 || guard_is_strained(guard))
        return ecm_stage1_check(self, err);
    return 0;
}

int ecm_stage1_advance(struct ecm_stage1 *self, double seconds, struct error *err)
{
    const double deadline = clock_seconds() + seconds;
    for (double left = seconds; self->points->reached < self->b1;) {
        if (take_step(self, left, err) < 0)
            return -1;
        left = deadline - clock_seconds();
        if (left < seconds / 4 || !self->routine)
            break;
    }
    return self->points->reached == self->b1;
}

double ecm_stage1_fraction(const struct ecm_stage1 *self)
{
    const struct leg *leg = &self->leg;
    double done = (double)self->bound;
    if (leg->made > 0)
        done += (double)(leg->to - self->bound) * (double)leg->made / (double)leg->calls.count;
    return done / (double)self->b1;
}

double ecm_stage1_seconds(const struct ecm_stage1 *self)
{
    const double each = pace_seconds_each(&self->pace);
    if (each == 0)
        return 0;
    const double bits = bits_up_to(self->b1);
    const double in_leg = fmin(bits, leg_bits(self->leg_seconds / each));
    const double products = bits / in_leg * multiplier_cost(in_leg, self->entries);
    return (self->set_up_seconds + products * each + self->check_seconds) / (double)self->count;
}

double ecm_stage1_seconds_timed(const struct ecm_stage1 *self)
{
    return self->legs > 1 ? self->call_seconds : 0;
}
