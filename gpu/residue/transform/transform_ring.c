/* Residues on a device, each held with its rows transformed, so that a product is a column sweep
 * and then a row sweep. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/residue/transform/passenger.h"
#include "gpu/residue/transform/plan.h"
#include "gpu/residue/transform/tuner.h"

enum { MAX_MOVED_REGISTERS = 32 };

struct transform_ring {
    struct ring ring;
    struct device *device;
    struct sweeps *sweeps;
    struct tuner *tuner;
    struct passenger *passenger; /* NULL unless it is in a convoy */
    const struct shape *winner;  /* found by the tuner, and not yet moved to */
    unsigned unwatched;          /* products to go before the next is watched */
    bool corrupt;
};

#define ATTEMPT(self, call) RING_ATTEMPT(&(self)->ring, call)

/* Does the squarings that were put off for a convoy, as must be before anything else. */
static struct transform_ring *catch_up(struct ring *ring)
{
    struct transform_ring *self = (struct transform_ring *)ring;
    if (self->passenger)
        ATTEMPT(self, passenger_catch_up(self->passenger, &ring->failure));
    return self;
}

static struct transform_ring *ring_of(const struct residue *x)
{
    return catch_up(x->ring);
}

static void adopt(struct transform_ring *self, struct sweeps *sweeps)
{
    const struct shape *shape = sweeps_shape(sweeps);
    self->sweeps = sweeps;
    self->ring.field = shape->field->name;
    self->ring.length = shape_length(shape);
    self->ring.register_size = sweeps_register_size(shape);
    self->ring.full_batch = shape_members(shape);
    /* Only OpenCL limits one allocation. */
    const struct device_info *info = &self->device->info;
    const uint64_t largest =
        kernels_need_extended_launcher(info, shape) ? info->memory : info->max_allocation;
    self->ring.ideal_batch =
        plan_members(info, self->ring.length, (struct demand){.members = SIZE_MAX});
    self->ring.largest_batch = MAX(1, largest / self->ring.register_size);
    snprintf(self->ring.description, sizeof self->ring.description, "%s %gK", shape->field->name,
             (double)self->ring.length / 1024);
    snprintf(self->ring.shape, sizeof self->ring.shape, "%s", shape_name(shape).text);
}

/* Notes whether the present sweeps' memory has changed by itself. */
static void audit(struct transform_ring *self)
{
    int changed = 0;
    ATTEMPT(self, changed = sweeps_audit(self->sweeps, &self->ring.failure));
    if (changed > 0)
        self->corrupt = true;
}

/* The registers on their way to other sweeps, and what they will be there. */
struct move {
    struct sweeps *to;
    size_t count;
    struct residue *registers[MAX_MOVED_REGISTERS];
    struct residue moved[MAX_MOVED_REGISTERS];
};

/* False if they are too many, or if one is a batch or a multiplicand that holds something. */
static bool list_registers(const struct transform_ring *self, struct move *move)
{
    struct residue *x = NULL;
    LIST_FOREACH(x, &self->ring.registers, link)
    {
        if (move->count == MAX_MOVED_REGISTERS)
            return false;
        if (x->may_be_transformed && x != self->ring.scratch.store)
            return false;
        move->registers[move->count++] = x;
    }
    return true;
}

static int copy_register(struct transform_ring *self, struct move *move, size_t i,
                         struct error *err)
{
    const struct residue *x = move->registers[i];
    move->moved[i].count = x->count;
    if (sweeps_allocate(move->to, &move->moved[i], err) < 0)
        return -1;
    if (x->may_be_transformed)
        return 0;

    mpz_t value;
    mpz_init(value);
    int rc = -1;
    /* The present sweeps cannot go on after a failure, as a launch may be missing. */
    if (ATTEMPT(self, sweeps_export(self->sweeps, &value, batch_of(x), &self->ring.failure)))
        *err = self->ring.failure;
    else
        rc = sweeps_import(move->to, batch_of(&move->moved[i]), &value, err);
    mpz_clear(value);
    return rc;
}

static void abandon_move(struct move *move, const struct error *cause)
{
    log_warning("the tuned transform has to wait for the next job: %s", cause->text);
    for (size_t i = 0; i < move->count && move->moved[i].buffer; i++)
        sweeps_release(move->to, &move->moved[i]);
    sweeps_close(move->to);
}

/* All of the registers move, or none does. A multiplicand cannot, so the move waits for a time when
 * there is none. */
static void move_to_winner(struct transform_ring *self)
{
    struct move move = {0};
    if (!list_registers(self, &move))
        return;
    struct error err;
    move.to = sweeps_open(self->device, self->winner, self->ring.exponent, &err);
    self->winner = NULL;
    bool copied = move.to != NULL;
    for (size_t i = 0; copied && i < move.count; i++)
        copied = copy_register(self, &move, i, &err) == 0;
    if (!copied) {
        abandon_move(&move, &err);
        return;
    }

    audit(self);
    for (size_t i = 0; i < move.count; i++) {
        sweeps_release(self->sweeps, move.registers[i]);
        move.registers[i]->buffer = move.moved[i].buffer;
    }
    sweeps_close(self->sweeps);
    adopt(self, move.to);
}

static void tune(struct transform_ring *self, bool wait)
{
    if (!self->winner)
        self->winner = tuner_step(self->tuner, wait);
    if (self->winner)
        move_to_winner(self);
}

static enum ring_health transform_wait(struct ring *ring)
{
    struct transform_ring *self = catch_up(ring);
    float round_off = 0;
    ring->was_tuning = tuner_is_busy(self->tuner);
    ATTEMPT(self, sweeps_wait(self->sweeps, &round_off, &ring->failure));
    if (self->passenger)
        round_off = fmaxf(round_off, passenger_take_round_off(self->passenger));
    audit(self);
    if (!ring->failed && !self->corrupt)
        tune(self, false);
    ring->was_tuning |= tuner_is_busy(self->tuner);

    /* A flipped bit also shows as round-off, which then says nothing of the length. */
    if (self->corrupt)
        return RING_CORRUPT;
    return ring_judge(ring, round_off);
}

static void transform_close(struct ring *ring)
{
    struct transform_ring *self = (struct transform_ring *)ring;
    passenger_free(self->passenger);
    tuner_free(self->tuner);
    sweeps_close(self->sweeps);
    free(self);
}

static int transform_allocate(struct residue *store, struct error *err)
{
    return sweeps_allocate(ring_of(store)->sweeps, store, err);
}

static void transform_release(struct residue *store)
{
    sweeps_release(ring_of(store)->sweeps, store);
}

/* The members of x from `first` on that one launch takes. All of x's launches take about as many.
 */
static struct batch chunk_at(struct batch x, size_t first)
{
    const size_t launches = howmany(x.count - first, x.store->ring->full_batch);
    return batch_part(x, first, howmany(x.count - first, launches));
}

static void transform_set(struct batch x, mpz_t *values)
{
    struct transform_ring *self = ring_of(x.store);
    for (size_t first = 0; first < x.count; first += chunk_at(x, first).count)
        ATTEMPT(self, sweeps_import(self->sweeps, chunk_at(x, first), values + first,
                                    &self->ring.failure));
    /* A value from outside may be regular, and so make larger products than a random one. */
    self->unwatched = 0;
}

static void transform_get(mpz_t *values, struct batch x)
{
    struct transform_ring *self = ring_of(x.store);
    for (size_t first = 0; first < x.count; first += chunk_at(x, first).count)
        ATTEMPT(self, sweeps_export(self->sweeps, values + first, chunk_at(x, first),
                                    &self->ring.failure));
}

static void transform_copy(struct batch x, struct batch a)
{
    struct transform_ring *self = ring_of(x.store);
    ATTEMPT(self, sweeps_copy(self->sweeps, x, a, &self->ring.failure));
}

/* One operation of the column sweep, and what is to follow it. */
struct product {
    enum column_mode mode;
    struct batch x;
    struct sum a, m;
    struct epilogue then;
};

static bool is_watched(struct transform_ring *self, const struct product *product)
{
    /* An LL step has no Gerbicz check behind it, and what is restored is a sum of products, which
     * has the largest round-off. */
    const bool watched = self->unwatched == 0 || product->then.factor != 1 ||
                         product->then.subtracts || product->mode == COLUMNS_RESTORE;
    self->unwatched = watched ? WATCH_EVERY - 1 : self->unwatched - 1;
    return watched;
}

/* A chunk is carried before the next is begun, while it is still in the cache. */
static void run_product(struct product product)
{
    struct transform_ring *self = ring_of(product.x.store);
    struct error *failure = &self->ring.failure;
    const bool carries = product.mode != COLUMNS_PREPARE;
    const bool watched = carries && is_watched(self, &product);
    for (size_t first = 0; first < product.x.count;) {
        const struct batch x = chunk_at(product.x, first);
        const struct sum a = sum_part(product.a, first, x.count);
        const struct sum m = sum_part(product.m, first, x.count);
        ATTEMPT(self, sweeps_columns(self->sweeps, product.mode, x, a, m, failure));
        if (carries)
            ATTEMPT(self, sweeps_carry(self->sweeps, x, watched, product.then, failure));
        first += x.count;
    }
}

static void transform_square(struct batch x, struct sum a, uint64_t n, struct epilogue then)
{
    struct transform_ring *self = (struct transform_ring *)x.store->ring;
    for (; n > 0 && !self->ring.failed; n--, a = just(x)) {
        if (self->passenger && x.count == 1 && a.sign == 0 && batch_is_same(x, a.a) &&
            !then.subtracts) {
            ATTEMPT(self,
                    passenger_square(self->passenger, x, n, then.factor == 3, &self->ring.failure));
            return;
        }
        run_product((struct product){COLUMNS_SQUARE, x, a, NO_SUM, then});
    }
}

static void transform_multiply_by(struct batch x, struct sum a, struct sum m)
{
    const enum column_mode mode = m.sign ? COLUMNS_MULTIPLY_SUM : COLUMNS_MULTIPLY;
    run_product((struct product){mode, x, a, m, NOTHING_MORE});
}

static void transform_prepare(struct batch m, struct sum a)
{
    run_product((struct product){COLUMNS_PREPARE, m, a, NO_SUM, NOTHING_MORE});
}

static void transform_restore(struct batch x, struct batch m)
{
    run_product((struct product){COLUMNS_RESTORE, x, NO_SUM, just(m), NOTHING_MORE});
}

static void transform_add(struct batch x, struct sum a)
{
    struct transform_ring *self = ring_of(x.store);
    for (size_t first = 0; first < x.count;) {
        const struct batch chunk = chunk_at(x, first);
        ATTEMPT(self, sweeps_add(self->sweeps, chunk, sum_part(a, first, chunk.count),
                                 &self->ring.failure));
        first += chunk.count;
    }
}

static void transform_convolve(struct ring *ring, const struct convolution *convolution)
{
    struct transform_ring *self = catch_up(ring);
    ATTEMPT(self, sweeps_convolve(self->sweeps, convolution, &ring->failure));
}

static const struct backend transform = {
    .close = transform_close,
    .wait = transform_wait,
    .allocate = transform_allocate,
    .release = transform_release,
    .set = transform_set,
    .get = transform_get,
    .copy = transform_copy,
    .square = transform_square,
    .add = transform_add,
    .prepare = transform_prepare,
    .restore = transform_restore,
    .multiply_by = transform_multiply_by,
    .convolve = transform_convolve,
};

struct ring *transform_ring_open(struct device *device, uint64_t exponent,
                                 const struct ring_options *options, struct error *err)
{
    struct tuner *tuner = tuner_new(device, exponent, options);
    struct sweeps *sweeps = tuner_start(tuner, err);
    if (!sweeps) {
        tuner_free(tuner);
        return NULL;
    }
    struct transform_ring *self = memory_new(1, sizeof *self);
    *self = (struct transform_ring){
        {.backend = &transform, .exponent = exponent}, device, .tuner = tuner};
    adopt(self, sweeps);
    if (options->in_convoy && !options->guarded && !options->plain &&
        sweeps_shape(sweeps)->outer == 1)
        self->passenger = passenger_new(device, sweeps, exponent);
    if (options->tune == TUNE_FIRST)
        tune(self, true);
    log_debug("M%" PRIu64 " uses %s", exponent, self->ring.shape);
    return &self->ring;
}
