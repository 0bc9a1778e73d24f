#include "gpu/residue/transform/sweeps.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/mersenne.h"
#include "gpu/residue/transform/correlation.h"
#include "gpu/residue/transform/ledger.h"
#include "gpu/residue/transform/seal.h"
#include "gpu/residue/transform/tables.h"

enum own_buffer {
    ROW_ROOTS,
    COLUMN_ROOTS,
    TWISTS,
    OUTER_TWISTS,
    ROW_WEIGHTS,
    PRODUCT_WEIGHTS, /* the places' weights for a product, and for what skips the columns */
    PLAIN_WEIGHTS,
    MAIL,
    STATUS,
    WORDS, /* also where an outer pass leaves the points of a multiplicand */
    LIMBS,
    BUFFERS,
};

/* The status buffer, as overlap.cl has it. */
struct status {
    float round_off;
    uint32_t stalled, ticket;
};

/* A sweep's entry in the ledger, as checksum.cl has it. */
enum { LOADED, STORED, CHECKSUMS };

enum { OUTER_THREADS = 128, PACKING_THREADS = 64 };

struct sweeps {
    struct launcher *launcher;
    struct shape shape;
    struct layout layout;
    struct buffer *buffers[BUFFERS];
    struct seal seals[BUFFERS];
    struct table steps;
    struct ledger *ledger; /* NULL unless the shape is guarded */
    struct kernel *rows[MODES], *columns[MODES], *outer, *pack, *unpack;
    struct buffer *just_swept; /* in place, by the last thing that these queued; else NULL */
    bool held_apart;
    bool imported; /* since the last audit */
    bool corrupt;
    uint32_t next_ticket, tag;
};

uint64_t sweeps_buffer_size(const struct shape *shape)
{
    return (shape_width(shape) + 2) * shape_height(shape) * shape->field->point_size;
}

/* A table without data stands for zeros, which the kernels will change. */
static int make_buffers(struct sweeps *sweeps, struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    const struct layout layout = sweeps->layout;
    const uint64_t mail =
        shape_row_tiles(shape) * line_places(&shape->rows) * kernels_mail_words(shape);
    const struct gain of_product = {layout.length / 2, 2}, plain = {shape_width(shape), 1};
    const struct table tables[BUFFERS] = {
        [ROW_ROOTS] = table_of_roots(shape, &shape->rows),
        [COLUMN_ROOTS] = table_of_roots(shape, &shape->columns),
        [TWISTS] = table_of_twists(shape),
        [OUTER_TWISTS] = table_of_outer_twists(shape),
        [ROW_WEIGHTS] = table_of_row_weights(shape, layout),
        [PRODUCT_WEIGHTS] = table_of_place_weights(shape, layout, of_product),
        [PLAIN_WEIGHTS] = table_of_place_weights(shape, layout, plain),
        [MAIL] = {NULL, mail * sizeof(uint32_t)},
        [STATUS] = {NULL, sizeof(struct status)},
        [WORDS] = {NULL, sweeps_buffer_size(shape)},
        [LIMBS] = {NULL, words_packed_size(layout)},
    };

    int rc = 0;
    for (size_t i = 0; i < BUFFERS && rc == 0; i++) {
        const struct table *table = &tables[i];
        sweeps->buffers[i] =
            sweeps->launcher->allocate(sweeps->launcher, table->size, table->data, err);
        if (!sweeps->buffers[i])
            rc = -1;
        else if (table->data)
            sweeps->seals[i] = seal_of(table->data, table->size);
    }
    for (size_t i = 0; i < BUFFERS; i++)
        free(tables[i].data);
    return rc;
}

struct sweeps *sweeps_open(struct device *device, const struct shape *shape, uint64_t exponent,
                           struct error *err)
{
    struct launcher *launcher = kernels_launcher(device, shape, err);
    if (!launcher)
        return NULL;
    struct ledger *ledger = NULL;
    if (shape->guarded) {
        ledger = ledger_new(launcher, err);
        if (!ledger)
            return NULL;
    }

    const struct layout layout = {exponent, shape_length(shape)};
    struct sweeps *sweeps = memory_new(1, sizeof *sweeps);
    *sweeps = (struct sweeps){
        .launcher = launcher,
        .shape = *shape,
        .layout = layout,
        .steps = table_of_step_weights(shape, layout),
        .ledger = ledger,
    };
    if (make_buffers(sweeps, err) < 0) {
        sweeps_close(sweeps);
        return NULL;
    }
    return sweeps;
}

static void discard(struct sweeps *sweeps, struct kernel *kernel)
{
    if (kernel)
        sweeps->launcher->discard(sweeps->launcher, kernel);
}

void sweeps_close(struct sweeps *sweeps)
{
    if (!sweeps)
        return;
    for (size_t i = 0; i < BUFFERS; i++)
        sweeps_release(sweeps, sweeps->buffers[i]);
    for (size_t i = 0; i < MODES; i++) {
        discard(sweeps, sweeps->rows[i]);
        discard(sweeps, sweeps->columns[i]);
    }
    discard(sweeps, sweeps->outer);
    discard(sweeps, sweeps->pack);
    discard(sweeps, sweeps->unpack);
    ledger_free(sweeps->ledger);
    free(sweeps->steps.data);
    free(sweeps);
}

const struct shape *sweeps_shape(const struct sweeps *sweeps)
{
    return &sweeps->shape;
}

void sweeps_hold_apart(struct sweeps *sweeps, bool apart)
{
    sweeps->held_apart = apart;
}

struct buffer *sweeps_new_buffer(struct sweeps *sweeps, struct error *err)
{
    sweeps->just_swept = NULL;
    struct buffer *buffer =
        sweeps->launcher->allocate(sweeps->launcher, sweeps_buffer_size(&sweeps->shape), NULL, err);
    ledger_note_copy(sweeps->ledger, buffer, NULL);
    return buffer;
}

void sweeps_release(struct sweeps *sweeps, struct buffer *buffer)
{
    sweeps->launcher->release(sweeps->launcher, buffer);
}

int sweeps_copy(struct sweeps *sweeps, struct buffer *out, struct buffer *in, struct error *err)
{
    sweeps->just_swept = NULL;
    ledger_note_copy(sweeps->ledger, out, in);
    return sweeps->launcher->copy(sweeps->launcher, out, in, sweeps_buffer_size(&sweeps->shape),
                                  err);
}

/* Kernels are built when first needed. */
static int build(struct sweeps *sweeps, struct kernel **kernel, const char *name,
                 const struct sweep_shape *sweep, unsigned mode, struct error *err)
{
    if (!*kernel)
        *kernel = kernels_build(sweeps->launcher, &sweeps->shape, sweep, mode, name, err);
    return *kernel ? 0 : -1;
}

/* `in_place` is the buffer of a sweep that changes the stamp of each point in it, or else NULL.
 * Only after another such sweep of that buffer does a stamp tell a new point from an old. */
static int run(struct sweeps *sweeps, struct launch launch, struct buffer *in_place,
               struct error *err)
{
    const bool follows = in_place && in_place == sweeps->just_swept;
    launch.overlaps = follows && sweeps->shape.overlap && !sweeps->held_apart;
    sweeps->just_swept = in_place;
    return sweeps->launcher->launch(sweeps->launcher, &launch, err);
}

/* The buffers that one launch stores and loads. Those that it does not are NULL. */
struct traffic {
    struct buffer *stored, *loaded[3];
};

static int enter_traffic(struct sweeps *sweeps, struct traffic traffic, uint32_t *entry,
                         struct error *err)
{
    if (ledger_enter(sweeps->ledger, CHECKSUMS, entry, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(traffic.loaded); i++)
        ledger_note_load(sweeps->ledger, *entry + LOADED, traffic.loaded[i], 0);
    ledger_note_store(sweeps->ledger, *entry + STORED, traffic.stored);
    return 0;
}

static int run_outer(struct sweeps *sweeps, struct buffer *out, struct buffer *in, uint32_t inverse,
                     struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    const unsigned built = kernels_column_build(shape, COLUMNS_SQUARE);
    if (build(sweeps, &sweeps->outer, "outer", &shape->columns, built, err) < 0)
        return -1;
    uint32_t entry = 0;
    if (enter_traffic(sweeps, (struct traffic){out, {in}}, &entry, err) < 0)
        return -1;

    struct buffer *ledger = ledger_buffer(sweeps->ledger);
    const struct argument arguments[] = {
        BUFFER(out),       BUFFER(in),     BUFFER(sweeps->buffers[OUTER_TWISTS]),
        ARGUMENT(inverse), BUFFER(ledger), ARGUMENT(entry),
    };
    const uint64_t butterflies = (shape_width(shape) + 2) * line_length(&shape->columns);
    const struct launch launch = {sweeps->outer, howmany(butterflies, OUTER_THREADS), OUTER_THREADS,
                                  arguments, COUNT_OF(arguments)};
    return run(sweeps, launch, NULL, err);
}

static int run_columns(struct sweeps *sweeps, enum column_mode mode, struct buffer *out,
                       struct buffer *in, struct buffer *m, struct buffer *n, struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    const unsigned built = kernels_column_build(shape, mode);
    if (build(sweeps, &sweeps->columns[built], "sweep", &shape->columns, built, err) < 0)
        return -1;
    struct traffic traffic = {out, {in}};
    if (mode == COLUMNS_MULTIPLY || mode == COLUMNS_MULTIPLY_DIFFERENCE)
        traffic.loaded[1] = m;
    if (mode == COLUMNS_MULTIPLY_DIFFERENCE)
        traffic.loaded[2] = n;
    uint32_t entry = 0;
    if (enter_traffic(sweeps, traffic, &entry, err) < 0)
        return -1;

    struct buffer *const *buffers = sweeps->buffers;
    struct buffer *ledger = ledger_buffer(sweeps->ledger);
    const struct argument arguments[] = {
        BUFFER(out),
        BUFFER(in),
        BUFFER(m),
        BUFFER(n),
        ARGUMENT(mode),
        BUFFER(buffers[COLUMN_ROOTS]),
        BUFFER(buffers[TWISTS]),
        BUFFER(buffers[STATUS]),
        BUFFER(ledger),
        ARGUMENT(entry),
    };
    const struct launch launch = {
        .kernel = sweeps->columns[built],
        .groups = shape_column_tiles(shape) * (shape->field->is_hybrid ? 2 : 1),
        .threads = shape->columns.threads,
        .arguments = arguments,
        .count = COUNT_OF(arguments),
        .local_memory =
            kernels_launch_memory(&sweeps->launcher->device->info, shape, &shape->columns),
    };
    return run(sweeps, launch, out == in ? out : NULL, err);
}

int sweeps_columns(struct sweeps *sweeps, enum column_mode mode, struct buffer *out,
                   struct buffer *in, struct buffer *m, struct buffer *n, struct error *err)
{
    if (sweeps->shape.outer == 1)
        return run_columns(sweeps, mode, out, in, m, n, err);

    /* A multiplicand's points lie in another order, so it alone cannot be made in place. */
    struct buffer *middle = mode == COLUMNS_PREPARE ? sweeps->buffers[WORDS] : out;
    if (run_outer(sweeps, middle, in, false, err) < 0)
        return -1;
    if (run_columns(sweeps, mode, out, middle, m, n, err) < 0)
        return -1;
    if (mode == COLUMNS_PREPARE)
        return 0;
    return run_outer(sweeps, out, out, true, err);
}

/* As correlate.cl has it. The last of the buffers are the sums. */
static int enter_correlation(struct sweeps *sweeps, struct buffer *const *buffers, uint32_t count,
                             bool adds, uint32_t *entry, struct error *err)
{
    if (ledger_enter(sweeps->ledger, STORED + CORRELATE_BATCH, entry, err) < 0)
        return -1;
    const uint32_t inputs = count - CORRELATE_BATCH;
    for (uint32_t i = 0; i < (adds ? count : inputs); i++)
        ledger_note_load(sweeps->ledger, *entry + LOADED, buffers[i], i);
    for (uint32_t k = 0; k < CORRELATE_BATCH; k++)
        ledger_note_store(sweeps->ledger, *entry + STORED + k, buffers[inputs + k]);
    return 0;
}

int sweeps_correlate(struct sweeps *sweeps, struct buffer *const *buffers, size_t count,
                     uint32_t terms, uint32_t adds, struct error *err)
{
    struct kernel **kernel = &sweeps->columns[CORRELATE_MODE];
    if (build(sweeps, kernel, "correlate", &sweeps->shape.columns, CORRELATE_MODE, err) < 0)
        return -1;
    uint32_t entry = 0;
    if (enter_correlation(sweeps, buffers, (uint32_t)count, adds, &entry, err) < 0)
        return -1;

    enum { OTHER_ARGUMENTS = 6 };
    struct buffer *ledger = ledger_buffer(sweeps->ledger);
    struct argument arguments[OTHER_ARGUMENTS + CORRELATE_MAX_BUFFERS] = {
        BUFFER(sweeps->buffers[COLUMN_ROOTS]),
        BUFFER(sweeps->buffers[TWISTS]),
        BUFFER(ledger),
        ARGUMENT(entry),
        ARGUMENT(terms),
        ARGUMENT(adds),
    };
    for (size_t i = 0; i < count; i++)
        arguments[OTHER_ARGUMENTS + i] = BUFFER(buffers[i]);

    /* Enough groups to even out, and few enough that listing the buffers costs them little. */
    const size_t groups = shape_length(&sweeps->shape) / 1024;
    const struct launch launch = {*kernel, groups, CORRELATE_THREADS, arguments,
                                  OTHER_ARGUMENTS + count};
    return run(sweeps, launch, NULL, err);
}

/* An epilogue, as rows.cl has it. */
struct word_epilogue {
    int64_t addend;
    uint32_t factor;
    struct word_site site;
};

static struct word_epilogue locate_epilogue(const struct sweeps *sweeps, struct epilogue then)
{
    struct word_epilogue epilogue = {.factor = then.factor, .site.pair = UINT32_MAX};
    if (then.subtracts) {
        const struct layout layout = sweeps->layout;
        const uint64_t word = then.bit * layout.length / layout.exponent;
        epilogue.addend = -((int64_t)1 << (then.bit - word_start(layout, word)));
        epilogue.site = find_word(&sweeps->shape, word);
    }
    return epilogue;
}

static int run_rows(struct sweeps *sweeps, enum row_mode mode, struct buffer *out,
                    struct buffer *in, struct buffer *other, struct epilogue then,
                    struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    const unsigned built = kernels_row_build(shape, mode);
    if (build(sweeps, &sweeps->rows[built], "sweep", &shape->rows, built, err) < 0)
        return -1;
    uint32_t entry = 0;
    if (enter_traffic(sweeps, (struct traffic){out, {in, other}}, &entry, err) < 0)
        return -1;

    const struct word_epilogue epilogue = locate_epilogue(sweeps, then);
    const bool product = mode == ROWS_CARRY || mode == ROWS_CARRY_WATCHED;
    struct buffer *const *buffers = sweeps->buffers;
    /* Drivers spend time on each buffer that is passed. */
    struct buffer *words = product ? NULL : buffers[WORDS];
    struct buffer *ledger = ledger_buffer(sweeps->ledger);
    const uint32_t first_ticket = sweeps->next_ticket;
    sweeps->next_ticket += (uint32_t)shape_row_tiles(shape);
    sweeps->tag ^= 1;
    const struct argument arguments[] = {
        BUFFER(out),
        BUFFER(in),
        BUFFER(other),
        ARGUMENT(mode),
        BUFFER(buffers[ROW_ROOTS]),
        BUFFER(buffers[ROW_WEIGHTS]),
        BUFFER(buffers[product ? PRODUCT_WEIGHTS : PLAIN_WEIGHTS]),
        {sweeps->steps.data, sweeps->steps.size},
        ARGUMENT(epilogue),
        BUFFER(buffers[MAIL]),
        ARGUMENT(first_ticket),
        ARGUMENT(sweeps->tag),
        BUFFER(buffers[STATUS]),
        BUFFER(words),
        BUFFER(ledger),
        ARGUMENT(entry),
    };
    const struct launch launch = {
        .kernel = sweeps->rows[built],
        .groups = shape_row_tiles(shape),
        .threads = shape->rows.threads,
        .arguments = arguments,
        .count = COUNT_OF(arguments),
        .local_memory = kernels_launch_memory(&sweeps->launcher->device->info, shape, &shape->rows),
    };
    return run(sweeps, launch, product ? out : NULL, err);
}

int sweeps_carry(struct sweeps *sweeps, struct buffer *x, bool watched, struct epilogue then,
                 struct error *err)
{
    return run_rows(sweeps, watched ? ROWS_CARRY_WATCHED : ROWS_CARRY, x, x, NULL, then, err);
}

int sweeps_subtract(struct sweeps *sweeps, struct buffer *out, struct buffer *a, struct buffer *b,
                    struct error *err)
{
    return run_rows(sweeps, ROWS_SUBTRACT, out, a, b, NOTHING_MORE, err);
}

static int read_buffer(struct sweeps *sweeps, enum own_buffer which, void *data, size_t size,
                       struct error *err)
{
    return sweeps->launcher->read(sweeps->launcher, data, sweeps->buffers[which], size, err);
}

static int write_buffer(struct sweeps *sweeps, enum own_buffer which, const void *data, size_t size,
                        struct error *err)
{
    sweeps->just_swept = NULL;
    return sweeps->launcher->write(sweeps->launcher, sweeps->buffers[which], data, size, err);
}

static int run_packing(struct sweeps *sweeps, struct kernel **kernel, const char *name,
                       uint64_t threads, uint64_t count, struct error *err)
{
    if (!*kernel)
        *kernel = words_build(sweeps->launcher, name, err);
    if (!*kernel)
        return -1;
    const struct argument arguments[] = {
        BUFFER(sweeps->buffers[WORDS]),
        BUFFER(sweeps->buffers[LIMBS]),
        ARGUMENT(sweeps->layout.exponent),
        ARGUMENT(sweeps->layout.length),
        ARGUMENT(count),
    };
    const size_t groups = howmany(threads, PACKING_THREADS);
    const struct launch launch = {*kernel, groups, PACKING_THREADS, arguments, COUNT_OF(arguments)};
    return run(sweeps, launch, NULL, err);
}

static int read_status(struct sweeps *sweeps, struct status *status, struct error *err)
{
    if (read_buffer(sweeps, STATUS, status, sizeof *status, err) < 0)
        return -1;
    if (status->stalled)
        return error_set(err, ERROR_DEVICE, "a sweep stalled: a group waited in vain for another");
    if (status->ticket != sweeps->next_ticket)
        return error_set(err, ERROR_DEVICE, "a sweep lost count of its tiles");
    return 0;
}

static int read_value(struct sweeps *sweeps, mpz_t value, struct buffer *x, struct error *err)
{
    const struct layout layout = sweeps->layout;
    const uint64_t strips = words_strips(layout);
    if (run_rows(sweeps, ROWS_EXPORT, NULL, x, NULL, NOTHING_MORE, err) < 0)
        return -1;
    if (run_packing(sweeps, &sweeps->pack, "pack", strips, strips, err) < 0)
        return -1;
    struct status status;
    if (read_status(sweeps, &status, err) < 0)
        return -1;
    void *packed = words_packed_room(value, layout);
    if (read_buffer(sweeps, LIMBS, packed, words_packed_size(layout), err) < 0)
        return -1;
    words_finish_number(value, layout, packed);
    return 0;
}

/* The ledger does not follow words and limbs, so a guarded value makes the trip twice. */
static int confirm_value(struct sweeps *sweeps, const mpz_t value, struct buffer *x,
                         struct error *err)
{
    if (!sweeps->ledger)
        return 0;
    mpz_t again;
    mpz_init(again);
    const int rc = read_value(sweeps, again, x, err);
    mpz_sub(again, value, again);
    mersenne_reduce(again, sweeps->layout.exponent);
    if (rc == 0 && mpz_sgn(again) != 0)
        sweeps->corrupt = true;
    mpz_clear(again);
    return rc;
}

int sweeps_import(struct sweeps *sweeps, struct buffer *x, const mpz_t value, struct error *err)
{
    const size_t count = mpz_size(value), size = count * sizeof(mp_limb_t);
    sweeps->imported = true;
    if (count && write_buffer(sweeps, LIMBS, mpz_limbs_read(value), size, err) < 0)
        return -1;
    if (run_packing(sweeps, &sweeps->unpack, "unpack", sweeps->layout.length, count, err) < 0)
        return -1;
    if (run_rows(sweeps, ROWS_IMPORT, x, x, NULL, NOTHING_MORE, err) < 0)
        return -1;
    return confirm_value(sweeps, value, x, err);
}

int sweeps_export(struct sweeps *sweeps, mpz_t value, struct buffer *x, struct error *err)
{
    if (read_value(sweeps, value, x, err) < 0)
        return -1;
    return confirm_value(sweeps, value, x, err);
}

int sweeps_finish(struct sweeps *sweeps, struct error *err)
{
    return sweeps->launcher->finish(sweeps->launcher, err);
}

int sweeps_wait(struct sweeps *sweeps, float *round_off, struct error *err)
{
    static const float zero = 0;
    struct status status;
    if (read_status(sweeps, &status, err) < 0)
        return -1;
    *round_off = fabsf(status.round_off); /* its sign bit too can flip */
    return write_buffer(sweeps, STATUS, &zero, sizeof zero, err);
}

static int audit_tables(struct sweeps *sweeps, struct error *err)
{
    for (size_t i = 0; i < BUFFERS; i++) {
        const int broken =
            seal_is_broken(sweeps->seals[i], sweeps->launcher, sweeps->buffers[i], err);
        if (broken < 0)
            return -1;
        if (broken)
            sweeps->corrupt = true;
    }
    return 0;
}

/* A flipped bit in a table can spoil a value on its way out and mend it on its way back in, which
 * an algebraic check would pass. So even a ring that is not guarded looks after each import. */
int sweeps_audit(struct sweeps *sweeps, struct error *err)
{
    if ((sweeps->ledger || sweeps->imported) && audit_tables(sweeps, err) < 0)
        return -1;
    sweeps->imported = false;
    const int changed = ledger_audit(sweeps->ledger, err);
    if (changed < 0)
        return -1;
    return changed || sweeps->corrupt;
}
