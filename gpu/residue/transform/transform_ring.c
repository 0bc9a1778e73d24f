/* Residues on a device, each held with its rows transformed, so that a product is a column sweep
 * and then a row sweep. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/residue/transform/correlate.h"
#include "gpu/residue/transform/tuner.h"

/* Watching round-off slows a sweep, so plain products are sampled. An LL step, which has no
 * Gerbicz check behind it, is always watched. */
enum { WATCH_EVERY = 64, MAX_MOVED_REGISTERS = 32 };

/* Round-off past 0.5 looks like less than that, so a value near it has to count as an error. */
static const float STRAINED_ROUND_OFF = 0.40f, INEXACT_ROUND_OFF = 0.44f;

struct transform_ring {
    struct ring ring;
    struct device *device;
    struct sweeps *sweeps;
    struct tuner *tuner;
    const struct shape *winner; /* found by the tuner, and not yet moved to */
    unsigned unwatched;         /* products to go before the next is watched */
};

static struct transform_ring *ring_of(const struct residue *x)
{
    return (struct transform_ring *)x->ring;
}

/* Runs a call that takes the ring's `failure`, unless the ring has failed already. */
#define ATTEMPT(self, call) ((self)->ring.failed = (self)->ring.failed || (call) < 0)

static void adopt(struct transform_ring *self, struct sweeps *sweeps)
{
    const struct shape *shape = sweeps_shape(sweeps);
    self->sweeps = sweeps;
    self->ring.field = shape->field->name;
    self->ring.length = shape_length(shape);
    self->ring.register_size = sweeps_buffer_size(shape);
    snprintf(self->ring.description, sizeof self->ring.description, "%s %gK", shape->field->name,
             (double)self->ring.length / 1024);
    snprintf(self->ring.shape, sizeof self->ring.shape, "%s", shape_name(shape).text);
}

static int move_register(struct transform_ring *self, struct residue *x, struct sweeps *to,
                         struct buffer **moved, struct error *err)
{
    if (!(*moved = sweeps_new_buffer(to, err)))
        return -1;
    if (x->is_multiplicand)
        return 0;
    mpz_t value;
    mpz_init(value);
    /* The present sweeps cannot go on after a failure, as a launch may be missing. */
    const bool failed =
        ATTEMPT(self, sweeps_export(self->sweeps, value, x->buffer, &self->ring.failure));
    if (failed)
        *err = self->ring.failure;
    int rc = failed ? -1 : sweeps_import(to, *moved, value, err);
    mpz_clear(value);
    return rc;
}

/* All of the registers move, or none does. A multiplicand cannot, so the move waits for a time when
 * there is none. */
static void move_to_winner(struct transform_ring *self)
{
    struct residue *registers[MAX_MOVED_REGISTERS], *x = NULL;
    size_t count = 0;
    LIST_FOREACH(x, &self->ring.registers, link)
    {
        if (count == MAX_MOVED_REGISTERS ||
            (x->is_multiplicand && x != &self->ring.scratch->storage))
            return;
        registers[count++] = x;
    }

    struct error err;
    struct sweeps *sweeps = sweeps_open(self->device, self->winner, self->ring.exponent, &err);
    struct buffer *moved[MAX_MOVED_REGISTERS] = {0};
    bool all = sweeps;
    for (size_t i = 0; all && i < count; i++)
        all = move_register(self, registers[i], sweeps, &moved[i], &err) == 0;
    if (!all)
        log_warning("the tuned transform has to wait for the next job: %s", err.text);

    for (size_t i = 0; i < count && moved[i]; i++) {
        sweeps_release(all ? self->sweeps : sweeps, all ? registers[i]->buffer : moved[i]);
        registers[i]->buffer = all ? moved[i] : registers[i]->buffer;
    }
    sweeps_close(all ? self->sweeps : sweeps);
    if (all)
        adopt(self, sweeps);
    self->winner = NULL;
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
    struct transform_ring *self = (struct transform_ring *)ring;
    float round_off = 0;
    ring->was_tuning = tuner_is_busy(self->tuner);
    if (!ATTEMPT(self, sweeps_wait(self->sweeps, &round_off, &ring->failure)))
        tune(self, false);
    ring->was_tuning |= tuner_is_busy(self->tuner);
    ring->round_off = round_off > ring->round_off ? round_off : ring->round_off;
    return round_off < STRAINED_ROUND_OFF  ? RING_SOUND
           : round_off < INEXACT_ROUND_OFF ? RING_STRAINED
                                           : RING_INEXACT;
}

static void transform_close(struct ring *ring)
{
    struct transform_ring *self = (struct transform_ring *)ring;
    tuner_free(self->tuner);
    sweeps_close(self->sweeps);
    free(self);
}

static int transform_allocate(struct residue *x, struct error *err)
{
    x->buffer = sweeps_new_buffer(ring_of(x)->sweeps, err);
    return x->buffer ? 0 : -1;
}

static void transform_release(struct residue *x)
{
    sweeps_release(ring_of(x)->sweeps, x->buffer);
}

static void transform_set(struct residue *x, const mpz_t value)
{
    struct transform_ring *self = ring_of(x);
    ATTEMPT(self, sweeps_import(self->sweeps, x->buffer, value, &self->ring.failure));
    /* A value from outside may be regular, and so make larger products than a random one. */
    self->unwatched = 0;
}

static void transform_get(mpz_t value, const struct residue *x)
{
    struct transform_ring *self = ring_of(x);
    ATTEMPT(self, sweeps_export(self->sweeps, value, x->buffer, &self->ring.failure));
}

static void transform_copy(struct residue *x, const struct residue *a)
{
    struct transform_ring *self = ring_of(x);
    ATTEMPT(self, sweeps_copy(self->sweeps, x->buffer, a->buffer, &self->ring.failure));
}

static void product(enum column_mode mode, struct residue *x, const struct residue *a,
                    struct buffer *m, struct buffer *n, struct epilogue then)
{
    struct transform_ring *self = ring_of(x);
    struct error *failure = &self->ring.failure;
    const bool watched = self->unwatched == 0 || then.factor != 1 || then.subtracts;
    self->unwatched = watched ? WATCH_EVERY - 1 : self->unwatched - 1;
    ATTEMPT(self, sweeps_columns(self->sweeps, mode, x->buffer, a->buffer, m, n, failure));
    ATTEMPT(self, sweeps_carry(self->sweeps, x->buffer, watched, then, failure));
}

static void transform_square(struct residue *x, const struct residue *a, uint64_t n,
                             struct epilogue then)
{
    for (; n > 0 && !x->ring->failed; n--, a = x)
        product(COLUMNS_SQUARE, x, a, NULL, NULL, then);
}

static void transform_multiply(struct residue *x, const struct residue *a, const struct residue *m,
                               const struct residue *n)
{
    product(n ? COLUMNS_MULTIPLY_DIFFERENCE : COLUMNS_MULTIPLY, x, a, m->buffer,
            n ? n->buffer : NULL, NOTHING_MORE);
}

static void transform_subtract(struct residue *x, const struct residue *a, const struct residue *b)
{
    struct transform_ring *self = ring_of(x);
    ATTEMPT(self,
            sweeps_subtract(self->sweeps, x->buffer, a->buffer, b->buffer, &self->ring.failure));
}

static void transform_prepare(struct residue *m, const struct residue *a)
{
    struct transform_ring *self = ring_of(m);
    ATTEMPT(self, sweeps_columns(self->sweeps, COLUMNS_PREPARE, m->buffer, a->buffer, NULL, NULL,
                                 &self->ring.failure));
}

static void transform_correlate(struct multiplicand *const *sums, size_t count,
                                struct multiplicand *const *a, size_t terms,
                                struct multiplicand *const *b)
{
    struct transform_ring *self = ring_of(&sums[0]->storage);
    ATTEMPT(self, correlate_run(self->sweeps, &self->device->info, sums, count, a, terms, b,
                                &self->ring.failure));
    /* Sums have the largest round-off, and one comes next. */
    self->unwatched = 0;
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
    .subtract = transform_subtract,
    .prepare = transform_prepare,
    .multiply = transform_multiply,
    .correlate = transform_correlate,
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
    if (options->tune == TUNE_FIRST)
        tune(self, true);
    log_debug("M%" PRIu64 " uses %s", exponent, self->ring.shape);
    return &self->ring;
}
