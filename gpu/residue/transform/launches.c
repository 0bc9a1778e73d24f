/* The launches of a shape's sweeps. Kernels are built when first needed. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/residue/transform/sweeps_parts.h"

extern const char members_cl[], copy_cl[];

enum { OUTER_THREADS = 128, COPY_THREADS = 256, COPY_LAPS = 4 };

/* What one launch stores and loads. What it does not is empty. */
struct traffic {
    struct batch out;
    struct sum in, m;
};

/* The same, as operands.cl has it. */
struct operands {
    struct members out, in, other, m, n;
    int32_t in_sign, m_sign;
    uint32_t seats, squaring;
};

struct operand_buffers {
    struct buffer *out, *in, *other, *m, *n, *ledger;
};

/* All that a kernel is told of its traffic. */
struct manifest {
    struct operands operands;
    struct operand_buffers buffers;
    uint32_t entry;
    unsigned mode; /* FOR_BATCHES and FOR_SUMS, as they are needed */
};

static bool is_in_batch(struct batch x)
{
    return x.store && x.store->count > 1;
}

static int declare(struct sweeps *sweeps, struct traffic traffic, struct manifest *manifest,
                   struct error *err)
{
    const struct batch out = traffic.out;
    const struct batch loaded[] = {traffic.in.a, traffic.in.b, traffic.m.a, traffic.m.b};
    const size_t count = MAX(out.count, traffic.in.a.count);
    uint32_t entry = 0;
    if (ledger_enter(sweeps->ledger, (uint32_t)count * CHECKSUMS, &entry, err) < 0)
        return -1;
    bool needs_batches = is_in_batch(out) || traffic.m.sign > 0;
    for (size_t i = 0; i < COUNT_OF(loaded); i++) {
        ledger_note_load(sweeps->ledger, entry + LOADED, CHECKSUMS, loaded[i], 0);
        needs_batches |= is_in_batch(loaded[i]);
    }
    ledger_note_store(sweeps->ledger, entry + STORED, CHECKSUMS, out);

    *manifest = (struct manifest){
        .operands = {members_of(out), members_of(loaded[0]), members_of(loaded[1]),
                     members_of(loaded[2]), members_of(loaded[3]), traffic.in.sign, traffic.m.sign,
                     sweeps->shape.members, sweeps->squaring},
        .buffers = {buffer_of(out), buffer_of(loaded[0]), buffer_of(loaded[1]),
                    buffer_of(loaded[2]), buffer_of(loaded[3]), ledger_buffer(sweeps->ledger)},
        .entry = entry,
        .mode = (needs_batches ? FOR_BATCHES : 0) | (traffic.in.sign ? FOR_SUMS : 0),
    };
    return 0;
}

static int build(struct sweeps *sweeps, struct kernel **kernel, const char *name,
                 const struct sweep_shape *sweep, unsigned mode, struct error *err)
{
    if (!*kernel)
        *kernel = kernels_build(sweeps->launcher, &sweeps->shape, sweep, mode, name, err);
    return *kernel ? 0 : -1;
}

int sweeps_launch(struct sweeps *sweeps, const struct launch *launch, struct error *err)
{
    sweeps->just_swept = (struct batch){0};
    return sweeps->launcher->launch(sweeps->launcher, launch, err);
}

/* Runs a sweep that changes the stamp of each point that it stores. Only if it works in place on
 * what another such sweep has just stored, does a stamp tell it a new point from an old. */
static int run_stamping(struct sweeps *sweeps, struct launch launch, struct batch out,
                        struct batch in, struct error *err)
{
    const bool follows = batch_is_same(out, in) && batch_is_same(in, sweeps->just_swept);
    launch.overlaps = follows && sweeps->shape.overlap && !sweeps->held_apart;
    sweeps->just_swept = out;
    return sweeps->launcher->launch(sweeps->launcher, &launch, err);
}

int sweeps_copy(struct sweeps *sweeps, struct batch out, struct batch in, struct error *err)
{
    struct launcher *launcher = sweeps->launcher;
    const uint64_t bytes = sweeps_register_size(&sweeps->shape);
    sweeps->just_swept = (struct batch){0};
    ledger_note_copy(sweeps->ledger, out, in);
    if (!is_in_batch(out) && !is_in_batch(in))
        return launcher->copy(launcher, buffer_of(out), buffer_of(in), bytes, err);

    if (!sweeps->copy) {
        char *source = memory_printf("%s%s", members_cl, copy_cl);
        sweeps->copy = launcher->build(launcher, source, "copy", MAX_REGISTERS, err);
        free(source);
    }
    if (!sweeps->copy)
        return -1;
    const struct members out_members = members_of(out), in_members = members_of(in);
    const size_t threads = MIN(COPY_THREADS, launcher->device->info.max_group_size);
    const uint32_t size = (uint32_t)(bytes / 16);
    const uint32_t groups_each = (uint32_t)howmany(size, threads * COPY_LAPS);
    const struct argument arguments[] = {
        BUFFER(out.store->buffer), ARGUMENT(out_members), BUFFER(in.store->buffer),
        ARGUMENT(in_members),      ARGUMENT(size),        ARGUMENT(groups_each),
    };
    const struct launch launch = {sweeps->copy, out.count * groups_each, threads, arguments,
                                  COUNT_OF(arguments)};
    return sweeps_launch(sweeps, &launch, err);
}

static int run_outer(struct sweeps *sweeps, struct batch out, struct sum in, uint32_t inverse,
                     struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    struct manifest manifest;
    if (declare(sweeps, (struct traffic){out, in}, &manifest, err) < 0)
        return -1;
    const unsigned built =
        kernels_column_build(shape, COLUMNS_SQUARE | (manifest.mode ? FOR_BATCHES : 0));
    if (build(sweeps, &sweeps->outer[built], "outer", &shape->columns, built, err) < 0)
        return -1;

    const struct argument arguments[] = {
        BUFFER(manifest.buffers.out),          BUFFER(manifest.buffers.in),
        BUFFER(manifest.buffers.other),        ARGUMENT(manifest.operands),
        BUFFER(sweeps->buffers[OUTER_TWISTS]), ARGUMENT(inverse),
        BUFFER(manifest.buffers.ledger),       ARGUMENT(manifest.entry),
    };
    const uint64_t butterflies = (shape_width(shape) + 2) * line_length(&shape->columns);
    const struct launch launch = {sweeps->outer[built], howmany(butterflies, OUTER_THREADS),
                                  OUTER_THREADS, arguments, COUNT_OF(arguments)};
    return sweeps_launch(sweeps, &launch, err);
}

static int run_columns(struct sweeps *sweeps, enum column_mode mode, struct traffic traffic,
                       struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    struct manifest manifest;
    if (declare(sweeps, traffic, &manifest, err) < 0)
        return -1;
    const unsigned built = kernels_column_build(shape, mode | manifest.mode);
    if (build(sweeps, &sweeps->columns[built], "sweep", &shape->columns, built, err) < 0)
        return -1;
    /* See GOES_THERE in columns.cl. */
    if (mode == COLUMNS_RESTORE) {
        manifest.buffers.in = manifest.buffers.m;
        manifest.operands.in = manifest.operands.m;
    }

    struct buffer *const *buffers = sweeps->buffers;
    const struct argument arguments[] = {
        BUFFER(manifest.buffers.out),
        BUFFER(manifest.buffers.in),
        BUFFER(manifest.buffers.other),
        BUFFER(manifest.buffers.m),
        BUFFER(manifest.buffers.n),
        ARGUMENT(manifest.operands),
        ARGUMENT(mode),
        BUFFER(buffers[COLUMN_ROOTS]),
        BUFFER(buffers[TWISTS]),
        BUFFER(buffers[ORDERS]),
        BUFFER(buffers[STATUS]),
        BUFFER(manifest.buffers.ledger),
        ARGUMENT(manifest.entry),
    };
    const struct launch launch = {
        .kernel = sweeps->columns[built],
        .groups = traffic.out.count * shape_column_groups(shape),
        .threads = shape->columns.threads,
        .arguments = arguments,
        .count = COUNT_OF(arguments),
        .local_memory =
            kernels_launch_memory(&sweeps->launcher->device->info, shape, &shape->columns),
    };
    if (mode == COLUMNS_PREPARE)
        return sweeps_launch(sweeps, &launch, err);
    return run_stamping(sweeps, launch, traffic.out, traffic.in.a, err);
}

int sweeps_columns(struct sweeps *sweeps, enum column_mode mode, struct batch out, struct sum in,
                   struct sum m, struct error *err)
{
    sweeps->just_restored = mode == COLUMNS_RESTORE;
    if (sweeps->shape.outer == 1)
        return run_columns(sweeps, mode, (struct traffic){out, in, m}, err);

    /* A multiplicand's points lie in another order, so it alone cannot be made in place. */
    const struct residue words = {.count = 1, .buffer = sweeps->buffers[WORDS]};
    const struct batch middle = mode == COLUMNS_PREPARE ? batch_of(&words) : out;
    if (mode != COLUMNS_RESTORE) {
        if (run_outer(sweeps, middle, in, false, err) < 0)
            return -1;
        in = just(middle);
    }
    if (run_columns(sweeps, mode, (struct traffic){out, in, m}, err) < 0)
        return -1;
    if (mode == COLUMNS_PREPARE)
        return 0;
    return run_outer(sweeps, out, just(out), true, err);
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

static enum own_buffer place_weights(const struct sweeps *sweeps, enum row_mode mode)
{
    if (mode > ROWS_CARRY_WATCHED)
        return PLAIN_WEIGHTS;
    return sweeps->just_restored ? RESTORE_WEIGHTS : PRODUCT_WEIGHTS;
}

static int run_rows(struct sweeps *sweeps, enum row_mode mode, struct batch out, struct sum in,
                    struct epilogue then, struct error *err)
{
    const struct shape *shape = &sweeps->shape;
    struct manifest manifest;
    if (declare(sweeps, (struct traffic){out, in}, &manifest, err) < 0)
        return -1;
    const unsigned built = kernels_row_build(shape, mode | manifest.mode);
    if (build(sweeps, &sweeps->rows[built], "sweep", &shape->rows, built, err) < 0)
        return -1;

    const struct word_epilogue epilogue = locate_epilogue(sweeps, then);
    const bool product = mode <= ROWS_CARRY_WATCHED;
    struct buffer *const *buffers = sweeps->buffers;
    /* Drivers spend time on each buffer that is passed. */
    struct buffer *words = product ? NULL : buffers[WORDS];
    const struct argument arguments[] = {
        BUFFER(manifest.buffers.out),
        BUFFER(manifest.buffers.in),
        BUFFER(manifest.buffers.other),
        ARGUMENT(manifest.operands),
        ARGUMENT(mode),
        BUFFER(buffers[ROW_ROOTS]),
        BUFFER(buffers[ROW_WEIGHTS]),
        BUFFER(buffers[place_weights(sweeps, mode)]),
        {sweeps->steps.data, sweeps->steps.size},
        ARGUMENT(epilogue),
        BUFFER(buffers[ORDERS]),
        BUFFER(buffers[MAIL]),
        BUFFER(buffers[STATUS]),
        BUFFER(words),
        BUFFER(manifest.buffers.ledger),
        ARGUMENT(manifest.entry),
    };
    const struct launch launch = {
        .kernel = sweeps->rows[built],
        .groups = in.a.count * shape_row_tiles(shape),
        .threads = shape->rows.threads,
        .arguments = arguments,
        .count = COUNT_OF(arguments),
        .local_memory = kernels_launch_memory(&sweeps->launcher->device->info, shape, &shape->rows),
    };
    if (product)
        return run_stamping(sweeps, launch, out, in.a, err);
    return sweeps_launch(sweeps, &launch, err);
}

int sweeps_carry(struct sweeps *sweeps, struct batch x, bool watched, struct epilogue then,
                 struct error *err)
{
    return run_rows(sweeps, watched ? ROWS_CARRY_WATCHED : ROWS_CARRY, x, just(x), then, err);
}

int sweeps_add(struct sweeps *sweeps, struct batch out, struct sum in, struct error *err)
{
    return run_rows(sweeps, ROWS_ADD, out, in, NOTHING_MORE, err);
}

int sweeps_move_words(struct sweeps *sweeps, enum row_mode mode, struct batch x, struct error *err)
{
    const struct batch out = mode == ROWS_IMPORT ? x : (struct batch){0};
    return run_rows(sweeps, mode, out, just(x), NOTHING_MORE, err);
}
