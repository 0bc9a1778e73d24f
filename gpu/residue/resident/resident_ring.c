/* A register holds its residue fully transformed, so it is its own multiplicand, and any operation
 * is one launch. All of these are watched. */
#include "gpu/residue/resident/resident_ring.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/log.h"
#include "base/memory.h"
#include "gpu/residue/resident/constants.h"
#include "gpu/residue/resident/designer.h"
#include "gpu/residue/resident/digits.h"
#include "gpu/residue/resident/engine.h"
#include "gpu/residue/resident/known_answer.h"
#include "gpu/residue/resident/resident_routine.h"
#include "gpu/residue/transform/convolver.h"
#include "gpu/residue/transform/members.h"

/* Fewer members leave the device so idle that another ring is as quick. */
enum { FEWEST_MEMBERS = 8 };

enum { COMBINE_THREADS = 128 };

struct resident_ring {
    struct engine engine;
    struct kernel *combine;
    struct resident_kernel operate;
    struct buffer *words;   /* of full_batch members, on their way to or from the host */
    struct table constants; /* as the device should have them */
    struct convolver *convolver;
    bool corrupt;
};

/* As the kernels have them. */
struct status {
    float strain;
    uint32_t is_corrupt;
};

struct word_epilogue {
    uint32_t factor, word, less;
};

/* The arguments of a launch, with the values that they point to. */
enum { MAX_BATCHES = 5 };
struct operation {
    uint32_t members;
    struct buffer *buffers[MAX_BATCHES];
    struct members indices[MAX_BATCHES];
    int32_t signs[MAX_BATCHES];
    struct argument arguments[4 * MAX_BATCHES];
    size_t batches, count;
};

static const struct sum NO_SUM;

static struct resident_ring *ring_of(struct batch x)
{
    return (struct resident_ring *)x.store->ring;
}

static struct layout layout_of(const struct resident_ring *self)
{
    return (struct layout){self->engine.ring.exponent, self->engine.ring.length};
}

static void add_argument(struct operation *operation, struct argument argument)
{
    operation->arguments[operation->count++] = argument;
}

static void add_batch(struct operation *operation, struct batch batch)
{
    const size_t i = operation->batches++;
    operation->buffers[i] = buffer_of(batch);
    operation->indices[i] = members_of(batch);
    add_argument(operation, BUFFER(operation->buffers[i]));
    add_argument(operation, ARGUMENT(operation->indices[i]));
}

static void add_sum(struct operation *operation, struct sum sum)
{
    const size_t i = operation->batches;
    add_batch(operation, sum.a);
    add_batch(operation, sum.sign ? sum.b : NO_SUM.b);
    operation->signs[i] = sum.sign;
    add_argument(operation, ARGUMENT(operation->signs[i]));
}

static void begin_operation(struct operation *operation, struct batch x, struct sum a)
{
    *operation = (struct operation){.members = (uint32_t)(x.store ? x.count : a.a.count)};
    add_argument(operation, ARGUMENT(operation->members));
    add_batch(operation, x);
    add_sum(operation, a);
}

static struct word_epilogue in_words(struct epilogue then, struct layout layout)
{
    struct word_epilogue epilogue = {.factor = then.factor};
    if (then.subtracts) {
        epilogue.word = (uint32_t)(then.bit * layout.length / layout.exponent);
        epilogue.less = 1u << (then.bit - word_start(layout, epilogue.word));
    }
    return epilogue;
}

/* resident_plain.cl tells what it means to leave a batch empty. */
static void operate(struct resident_ring *self, struct batch x, struct sum a, struct sum b,
                    struct epilogue then)
{
    struct engine *engine = &self->engine;
    const struct word_epilogue epilogue = in_words(then, layout_of(self));
    struct operation operation;
    begin_operation(&operation, x, a);
    add_sum(&operation, b);
    add_argument(&operation, BUFFER(self->words));
    add_argument(&operation, ARGUMENT(epilogue));
    add_argument(&operation, BUFFER(engine->constants));
    add_argument(&operation, ARGUMENT(engine->short_bits));
    add_argument(&operation, BUFFER(engine->status));
    engine_launch(engine, self->operate, operation.members, operation.arguments, operation.count);
}

static void resident_prepare(struct batch m, struct sum a)
{
    struct resident_ring *self = ring_of(m);
    struct ring *ring = &self->engine.ring;
    struct launcher *launcher = self->engine.launcher;
    struct operation operation;
    begin_operation(&operation, m, a);
    const size_t threads = MIN(COMBINE_THREADS, launcher->device->info.max_group_size);
    const size_t groups = howmany(m.count * design_places(&self->engine.design), threads);
    const struct launch launch = {self->combine, groups, threads, operation.arguments,
                                  operation.count};
    RING_ATTEMPT(ring, launcher->launch(launcher, &launch, &ring->failure));
}

static void resident_copy(struct batch x, struct batch a)
{
    resident_prepare(x, (struct sum){a});
}

static void resident_add(struct batch x, struct sum a)
{
    operate(ring_of(x), x, a, NO_SUM, NOTHING_MORE);
}

static void resident_restore(struct batch x, struct batch m)
{
    resident_add(x, (struct sum){m});
}

static void resident_multiply(struct batch x, struct sum a, struct sum b)
{
    operate(ring_of(x), x, a, b, NOTHING_MORE);
}

static void resident_square(struct batch x, struct sum a, uint64_t n, struct epilogue then)
{
    for (; n > 0 && !x.store->ring->failed; n--, a = (struct sum){x})
        operate(ring_of(x), x, a, a, then);
}

/* Waits for the device, and notes if the buffer does not start with those bytes. */
static void audit(struct resident_ring *self, struct buffer *buffer, const void *expected,
                  size_t size)
{
    struct ring *ring = &self->engine.ring;
    struct launcher *launcher = self->engine.launcher;
    void *found = memory_new(1, size);
    RING_ATTEMPT(ring, launcher->read(launcher, found, buffer, size, &ring->failure));
    if (memcmp(found, expected, size) != 0)
        self->corrupt = true;
    free(found);
}

static void export_words(struct resident_ring *self, struct batch x)
{
    operate(self, (struct batch){0}, (struct sum){x}, NO_SUM, NOTHING_MORE);
}

/* These two take at most full_batch members, and room for their words. */
static void set_part(struct batch x, mpz_t *values, int32_t *words)
{
    struct resident_ring *self = ring_of(x);
    struct ring *ring = &self->engine.ring;
    struct launcher *launcher = self->engine.launcher;
    for (size_t i = 0; i < x.count; i++)
        digits_from_number(words + i * ring->length, layout_of(self), values[i]);
    const size_t size = x.count * ring->length * sizeof *words;
    RING_ATTEMPT(ring, launcher->write(launcher, self->words, words, size, &ring->failure));
    operate(self, x, NO_SUM, NO_SUM, NOTHING_MORE);
    if (self->engine.guarded)
        audit(self, self->words, words, size);
}

static void get_part(struct batch x, mpz_t *values, int32_t *words)
{
    struct resident_ring *self = ring_of(x);
    struct ring *ring = &self->engine.ring;
    struct launcher *launcher = self->engine.launcher;
    export_words(self, x);
    const size_t size = x.count * ring->length * sizeof *words;
    RING_ATTEMPT(ring, launcher->read(launcher, words, self->words, size, &ring->failure));
    if (self->engine.guarded) {
        export_words(self, x);
        audit(self, self->words, words, size);
    }
    for (size_t i = 0; i < x.count; i++)
        digits_to_number(values[i], layout_of(self), words + i * ring->length);
}

static void transfer(struct batch x, mpz_t *values,
                     void (*of_part)(struct batch x, mpz_t *values, int32_t *words))
{
    const struct ring *ring = x.store->ring;
    int32_t *words = memory_new(MIN(x.count, ring->full_batch) * ring->length, sizeof *words);
    for (size_t first = 0; first < x.count && !ring->failed; first += ring->full_batch)
        of_part(batch_part(x, first, MIN(x.count - first, ring->full_batch)), values + first,
                words);
    free(words);
}

static void resident_set(struct batch x, mpz_t *values)
{
    transfer(x, values, set_part);
}

static void resident_get(mpz_t *values, struct batch x)
{
    transfer(x, values, get_part);
}

static void resident_convolve(struct ring *ring, const struct convolution *convolution)
{
    struct resident_ring *self = (struct resident_ring *)ring;
    RING_ATTEMPT(ring, convolver_run(self->convolver, convolution, &ring->failure));
}

static enum ring_health resident_wait(struct ring *ring)
{
    struct resident_ring *self = (struct resident_ring *)ring;
    struct launcher *launcher = self->engine.launcher;
    struct buffer *buffer = self->engine.status;
    struct status status = {0};
    RING_ATTEMPT(ring, launcher->read(launcher, &status, buffer, sizeof status, &ring->failure));
    RING_ATTEMPT(ring, launcher->write(launcher, buffer, &(struct status){0}, sizeof status,
                                       &ring->failure));
    audit(self, self->engine.constants, self->constants.data, self->constants.size);
    int changed = 0;
    if (self->engine.guarded)
        RING_ATTEMPT(ring, changed = convolver_audit(self->convolver, &ring->failure));
    if (status.is_corrupt || changed > 0)
        self->corrupt = true;
    if (self->corrupt)
        return RING_CORRUPT;
    return ring_judge(ring,
                      self->engine.guarded ? GUARDED_STRICTNESS * status.strain : status.strain);
}

static int resident_allocate(struct residue *store, struct error *err)
{
    struct launcher *launcher = ((struct engine *)store->ring)->launcher;
    store->buffer =
        launcher->allocate(launcher, store->count * store->ring->register_size, NULL, err);
    return store->buffer ? 0 : -1;
}

static void resident_release(struct residue *store)
{
    struct launcher *launcher = ((struct engine *)store->ring)->launcher;
    launcher->release(launcher, store->buffer);
}

static void resident_close(struct ring *ring)
{
    struct resident_ring *self = (struct resident_ring *)ring;
    struct launcher *launcher = self->engine.launcher;
    free(self->constants.data);
    convolver_free(self->convolver);
    launcher->release(launcher, self->words);
    launcher->release(launcher, self->engine.constants);
    launcher->release(launcher, self->engine.status);
    if (self->combine)
        launcher->discard(launcher, self->combine);
    if (self->operate.kernel)
        launcher->discard(launcher, self->operate.kernel);
    free(self);
}

static const struct backend resident = {
    .close = resident_close,
    .wait = resident_wait,
    .allocate = resident_allocate,
    .release = resident_release,
    .set = resident_set,
    .get = resident_get,
    .copy = resident_copy,
    .add = resident_add,
    .square = resident_square,
    .prepare = resident_prepare,
    .restore = resident_restore,
    .multiply_by = resident_multiply,
    .multiply = resident_multiply,
    .convolve = resident_convolve,
    .open_routine = resident_routine_open,
};

static void describe(struct ring *ring, const struct design *design,
                     const struct device_info *device)
{
    ring->backend = &resident;
    ring->residues_are_multiplicands = true;
    ring->field = design->field->name;
    ring->length = design_length(design);
    ring->register_size = design_register_size(design);
    ring->full_batch = (size_t)device->compute_units * design->residents * design->members;
    ring->largest_batch =
        MIN(device->max_allocation / ring->register_size, INT32_MAX / design_places(design));
    snprintf(ring->description, sizeof ring->description, "%s %u", ring->field,
             design_length(design));
    snprintf(ring->shape, sizeof ring->shape, "%s", design_name(design).text);
}

static struct convolver *new_convolver(struct launcher *launcher, const struct design *design)
{
    const struct spectrum spectrum = {
        .field = design->field,
        .ptx = design->ptx,
        .pairs = (size_t)design_places(design) * design->radix[CORE],
        .places = design_places(design),
        .register_size = design_register_size(design),
    };
    return convolver_new(launcher, &spectrum, table_of_frequencies(design));
}

static int equip(struct resident_ring *self, struct error *err)
{
    struct engine *engine = &self->engine;
    struct launcher *launcher = engine->launcher;
    self->convolver = new_convolver(launcher, &engine->design);
    self->constants = table_of_constants(&engine->design, engine->ring.exponent);
    engine->constants =
        launcher->allocate(launcher, self->constants.size, self->constants.data, err);
    if (!engine->constants)
        return -1;
    engine->status = launcher->allocate(launcher, sizeof(struct status), NULL, err);
    if (!engine->status)
        return -1;
    const size_t words = engine->ring.full_batch * engine->ring.length;
    self->words = launcher->allocate(launcher, words * sizeof(int32_t), NULL, err);
    if (!self->words)
        return -1;

    const struct blueprint blueprint = {&engine->design};
    self->combine = blueprint_build(launcher, &blueprint, "combine", err);
    if (!self->combine)
        return -1;
    self->operate = engine_build(engine, &blueprint, "operate", err);
    return self->operate.kernel ? 0 : -1;
}

static struct ring *open_design(struct device *device, const struct design *design,
                                uint64_t exponent, const struct ring_options *options,
                                struct error *err)
{
    struct launcher *launcher = device->opencl;
    if (design->ptx && device->info.extended_local_memory)
        launcher = device_extended_launcher(device, err);
    if (!launcher)
        return NULL;
    struct resident_ring *self = memory_new(1, sizeof *self);
    self->engine = (struct engine){.ring.exponent = exponent,
                                   .design = *design,
                                   .launcher = launcher,
                                   .short_bits = (uint32_t)(exponent / design_length(design)),
                                   .terms = options->terms,
                                   .guarded = options->guarded};
    struct ring *ring = &self->engine.ring;
    describe(ring, design, &device->info);
    if (equip(self, err) == 0 && known_answer_check(ring, design->members + 1, err) == 0)
        return ring;
    resident_close(ring);
    return NULL;
}

struct ring *resident_ring_open(struct device *device, uint64_t exponent,
                                const struct ring_options *options)
{
    struct ring_options wish = *options;
    struct design design;
    while (wish.batch >= FEWEST_MEMBERS &&
           designer_choose(&design, &device->info, exponent, &wish)) {
        struct error err;
        struct ring *ring = open_design(device, &design, exponent, &wish, &err);
        if (ring) {
            log_debug("M%" PRIu64 " uses %s", exponent, ring->shape);
            return ring;
        }
        log_warning("M%" PRIu64 " cannot use %s: %s", exponent, design_name(&design).text,
                    err.text);
        if (!design.ptx)
            break;
        wish.plain = true;
    }
    return NULL;
}
