#include "gpu/residue/transform/sweeps.h"

#include <stdlib.h>

#include "base/memory.h"
#include "gpu/residue/transform/correlate.h"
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
    WORDS, /* also where the outer passes keep their points */
    LIMBS,
    BUFFERS,
};

/* The status buffer, as overlap.cl has it. */
struct status {
    float round_off;
    uint32_t stalled, ticket;
};

enum { OUTER_THREADS = 128, PACKING_THREADS = 64 };

struct sweeps {
    struct launcher *launcher;
    struct shape shape;
    struct layout layout;
    struct buffer *buffers[BUFFERS];
    struct table steps;
    struct kernel *rows[MODES], *columns[MODES], *outer, *pack, *unpack;
    struct buffer *just_swept; /* in place, by the last thing that these queued; else NULL */
    uint32_t next_ticket, tag;
};

uint64_t sweeps_buffer_size(const struct shape *shape)
{
    return (shape_width(shape) + 2) * shape_height(shape) * shape->field->point_size;
}

static uint64_t row_tiles(const struct shape *shape)
{
    return shape_height(shape) / 2 + shape->strands;
}

static int upload(struct sweeps *sweeps, enum own_buffer which, struct table table,
                  struct error *err)
{
    sweeps->buffers[which] =
        sweeps->launcher->allocate(sweeps->launcher, table.size, table.data, err);
    free(table.data);
    return sweeps->buffers[which] ? 0 : -1;
}

struct sweeps *sweeps_open(struct device *device, const struct shape *shape, uint64_t exponent,
                           struct error *err)
{
    struct launcher *launcher = kernels_launcher(device, shape, err);
    if (!launcher)
        return NULL;
    const struct layout layout = {exponent, shape_length(shape)};
    struct sweeps *sweeps = memory_new(1, sizeof *sweeps);
    *sweeps = (struct sweeps){.launcher = launcher, .shape = *shape, .layout = layout};
    sweeps->steps = table_of_step_weights(shape, layout);

    const uint64_t mail = row_tiles(shape) * line_places(&shape->rows) * kernels_mail_words(shape);
    const struct gain of_product = {layout.length / 2, 2}, plain = {shape_width(shape), 1};
    if (upload(sweeps, ROW_ROOTS, table_of_roots(shape, &shape->rows), err) < 0 ||
        upload(sweeps, COLUMN_ROOTS, table_of_roots(shape, &shape->columns), err) < 0 ||
        upload(sweeps, TWISTS, table_of_twists(shape), err) < 0 ||
        upload(sweeps, OUTER_TWISTS, table_of_outer_twists(shape), err) < 0 ||
        upload(sweeps, ROW_WEIGHTS, table_of_row_weights(shape, layout), err) < 0 ||
        upload(sweeps, PRODUCT_WEIGHTS, table_of_place_weights(shape, layout, of_product), err) <
            0 ||
        upload(sweeps, PLAIN_WEIGHTS, table_of_place_weights(shape, layout, plain), err) < 0 ||
        upload(sweeps, MAIL, (struct table){NULL, mail * sizeof(uint32_t)}, err) < 0 ||
        upload(sweeps, STATUS, (struct table){NULL, sizeof(struct status)}, err) < 0 ||
        upload(sweeps, LIMBS, (struct table){NULL, words_packed_size(layout)}, err) < 0 ||
        upload(sweeps, WORDS, (struct table){NULL, sweeps_buffer_size(shape)}, err) < 0) {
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
    free(sweeps->steps.data);
    free(sweeps);
}

const struct shape *sweeps_shape(const struct sweeps *sweeps)
{
    return &sweeps->shape;
}

struct buffer *sweeps_new_buffer(struct sweeps *sweeps, struct error *err)
{
    sweeps->just_swept = NULL;
    return sweeps->launcher->allocate(sweeps->launcher, sweeps_buffer_size(&sweeps->shape), NULL,
                                      err);
}

void sweeps_release(struct sweeps *sweeps, struct buffer *buffer)
{
    sweeps->launcher->release(sweeps->launcher, buffer);
}

int sweeps_copy(struct sweeps *sweeps, struct buffer *out, struct buffer *in, struct error *err)
{
    sweeps->just_swept = NULL;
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

/* `in_place` is the buffer of a sweep that changes the mark of each point in it, or else NULL. Only
 * after another such sweep of that buffer does a mark tell a new point from an old. */
static int run(struct sweeps *sweeps, struct launch launch, struct buffer *in_place,
               struct error *err)
{
    launch.overlaps = sweeps->shape.overlap && in_place && in_place == sweeps->just_swept;
    sweeps->just_swept = in_place;
    return sweeps->launcher->launch(sweeps->launcher, &launch, err);
}

static int run_outer(struct sweeps *sweeps, struct buffer *residue, uint32_t inverse,
                     struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    const struct argument arguments[] = {BUFFER(residue), BUFFER(sweeps->buffers[WORDS]),
                                         BUFFER(sweeps->buffers[OUTER_TWISTS]), ARGUMENT(inverse)};
    const uint64_t butterflies = (shape_width(shape) + 2) * line_length(&shape->columns);
    if (build(sweeps, &sweeps->outer, "outer", &shape->columns,
              kernels_column_build(shape, COLUMNS_SQUARE), err) < 0)
        return -1;
    const size_t groups = (butterflies + OUTER_THREADS - 1) / OUTER_THREADS;
    const struct launch launch = {sweeps->outer, groups, OUTER_THREADS, arguments,
                                  COUNT_OF(arguments)};
    return run(sweeps, launch, NULL, err);
}

int sweeps_columns(struct sweeps *sweeps, enum column_mode mode, struct buffer *out,
                   struct buffer *in, struct buffer *m, struct buffer *n, struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    const bool outer = shape->outer > 1, comes_back = outer && mode != COLUMNS_PREPARE;
    if (outer && run_outer(sweeps, in, false, err) < 0)
        return -1;

    struct buffer *const *buffers = sweeps->buffers;
    struct buffer *from = outer ? buffers[WORDS] : in, *to = comes_back ? from : out;
    const struct argument arguments[] = {
        BUFFER(to),
        BUFFER(from),
        BUFFER(m),
        BUFFER(n),
        ARGUMENT(mode),
        BUFFER(buffers[COLUMN_ROOTS]),
        BUFFER(buffers[TWISTS]),
        BUFFER(buffers[STATUS]),
    };
    const unsigned built = kernels_column_build(shape, mode);
    struct kernel **kernel = &sweeps->columns[built];
    if (build(sweeps, kernel, "sweep", &shape->columns, built, err) < 0)
        return -1;
    const struct launch launch = {*kernel, (shape_width(shape) / 2 + 1) * shape->outer,
                                  shape->columns.threads, arguments, COUNT_OF(arguments)};
    if (run(sweeps, launch, to == from ? to : NULL, err) < 0)
        return -1;
    return comes_back ? run_outer(sweeps, out, true, err) : 0;
}

int sweeps_correlate(struct sweeps *sweeps, struct buffer *const *buffers, size_t count,
                     uint32_t terms, uint32_t adds, struct error *err)
{
    struct argument arguments[4 + CORRELATE_MAX_BUFFERS] = {BUFFER(sweeps->buffers[COLUMN_ROOTS]),
                                                            BUFFER(sweeps->buffers[TWISTS]),
                                                            ARGUMENT(terms), ARGUMENT(adds)};
    for (size_t i = 0; i < count; i++)
        arguments[4 + i] = BUFFER(buffers[i]);
    struct kernel **kernel = &sweeps->columns[CORRELATE_MODE];
    if (build(sweeps, kernel, "correlate", &sweeps->shape.columns, CORRELATE_MODE, err) < 0)
        return -1;

    /* Enough groups to even out, and few enough that listing the buffers costs them little. */
    const size_t groups = shape_length(&sweeps->shape) / 1024;
    const struct launch launch = {*kernel, groups, CORRELATE_THREADS, arguments, 4 + count};
    return run(sweeps, launch, NULL, err);
}

static int run_rows(struct sweeps *sweeps, enum row_mode mode, struct buffer *out,
                    struct buffer *in, struct buffer *other, struct epilogue then,
                    struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    const struct layout layout = sweeps->layout;
    struct {
        int64_t addend;
        uint32_t factor;
        struct word_site site;
    } epilogue = {.factor = then.factor, .site.pair = UINT32_MAX};
    if (then.subtracts) {
        const uint64_t word = then.bit * layout.length / layout.exponent;
        epilogue.addend = -((int64_t)1 << (then.bit - word_start(layout, word)));
        epilogue.site = find_word(shape, word);
    }

    const bool product = mode == ROWS_CARRY || mode == ROWS_CARRY_WATCHED;
    struct buffer *const *buffers = sweeps->buffers;
    /* Drivers spend time on each buffer that is passed. */
    struct buffer *words = product ? NULL : buffers[WORDS];
    const uint32_t first_ticket = sweeps->next_ticket, tag = sweeps->tag ^= 1;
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
        ARGUMENT(tag),
        BUFFER(buffers[STATUS]),
        BUFFER(words),
    };
    const unsigned built = kernels_row_build(shape, mode);
    struct kernel **kernel = &sweeps->rows[built];
    if (build(sweeps, kernel, "sweep", &shape->rows, built, err) < 0)
        return -1;
    sweeps->next_ticket += (uint32_t)row_tiles(shape);
    const struct launch launch = {*kernel, row_tiles(shape), shape->rows.threads, arguments,
                                  COUNT_OF(arguments)};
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
    if (!*kernel && !(*kernel = words_build(sweeps->launcher, name, err)))
        return -1;
    const struct argument arguments[] = {
        BUFFER(sweeps->buffers[WORDS]),
        BUFFER(sweeps->buffers[LIMBS]),
        ARGUMENT(sweeps->layout.exponent),
        ARGUMENT(sweeps->layout.length),
        ARGUMENT(count),
    };
    const size_t groups = (threads + PACKING_THREADS - 1) / PACKING_THREADS;
    const struct launch launch = {*kernel, groups, PACKING_THREADS, arguments, COUNT_OF(arguments)};
    return run(sweeps, launch, NULL, err);
}

int sweeps_import(struct sweeps *sweeps, struct buffer *x, const mpz_t value, struct error *err)
{
    const size_t count = mpz_size(value), size = count * sizeof(mp_limb_t);
    if ((count && write_buffer(sweeps, LIMBS, mpz_limbs_read(value), size, err) < 0) ||
        run_packing(sweeps, &sweeps->unpack, "unpack", sweeps->layout.length, count, err) < 0)
        return -1;
    return run_rows(sweeps, ROWS_IMPORT, x, x, NULL, NOTHING_MORE, err);
}

static int read_status(struct sweeps *sweeps, struct status *status, struct error *err)
{
    if (read_buffer(sweeps, STATUS, status, sizeof *status, err) < 0)
        return -1;
    if (status->stalled)
        return error_set(err, ERROR_DEVICE, "a sweep stalled: a group waited in vain for another");
    return 0;
}

int sweeps_export(struct sweeps *sweeps, mpz_t value, struct buffer *x, struct error *err)
{
    const struct layout layout = sweeps->layout;
    const uint64_t runs = words_runs(layout);
    struct status status;
    if (run_rows(sweeps, ROWS_EXPORT, x, x, NULL, NOTHING_MORE, err) < 0 ||
        run_packing(sweeps, &sweeps->pack, "pack", runs, runs, err) < 0 ||
        read_status(sweeps, &status, err) < 0)
        return -1;
    void *packed = words_packed_room(value, layout);
    if (read_buffer(sweeps, LIMBS, packed, words_packed_size(layout), err) < 0)
        return -1;
    words_finish_number(value, layout, packed);
    return 0;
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
    *round_off = status.round_off;
    return write_buffer(sweeps, STATUS, &zero, sizeof zero, err);
}
