#include "gpu/residue/transform/kernels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/task.h"
#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/room.h"

extern const char prelude_cl[], memory_cl[], slots_cl[], points_cl[], checksum_cl[], line_cl[],
    overlap_cl[], members_cl[], operands_cl[], mail_cl[], rows_cl[], columns_cl[], outer_cl[];
extern const char complex_cl[], fp64_cl[], fp64_carry_cl[], integer_cl[], integer_weights_cl[],
    integer_carry_cl[], fp32_cl[], fp32_words_cl[], m31_cl[], m31_words_cl[], hybrid_cl[];

const char *const kernel_sources[] = {
    OWLD_VERSION, prelude_cl,    memory_cl,     slots_cl,     points_cl,          checksum_cl,
    line_cl,      overlap_cl,    mail_cl,       rows_cl,      columns_cl,         outer_cl,
    complex_cl,   fp64_cl,       fp64_carry_cl, integer_cl,   integer_weights_cl, integer_carry_cl,
    fp32_cl,      fp32_words_cl, m31_cl,        m31_words_cl, hybrid_cl,          members_cl,
    operands_cl,  NULL};

unsigned kernels_mail_words(const struct shape *shape)
{
    const unsigned carries = shape->rows.radix[CORE], bits = shape->field->carry_bits;
    const unsigned full_words = (bits - 1) / 31, highs = 31 / (bits - 31 * full_words);
    return (full_words * carries + (carries + highs - 1) / highs + 1) / 2 * 2;
}

unsigned kernels_row_build(const struct shape *shape, unsigned mode)
{
    if (mode % FOR_BATCHES > ROWS_CARRY_WATCHED)
        return ANY_MODE;
    return kernels_column_build(shape, mode);
}

unsigned kernels_column_build(const struct shape *shape, unsigned mode)
{
    if (!shape->specialise)
        return ANY_MODE;
    return shape_members(shape) > 1 || mode & FOR_SUMS ? mode | FOR_BATCHES : mode;
}

static void define(FILE *out, const char *name, uint64_t value)
{
    fprintf(out, "#define %s %" PRIu64 "\n", name, value);
}

uint64_t kernels_launch_memory(const struct device_info *device, const struct shape *shape,
                               const struct sweep_shape *sweep)
{
    if (shape_local_memory(shape, sweep) <= device->local_memory)
        return 0;
    return sweep_tile_memory(shape->field, sweep, sweep == &shape->rows);
}

static void define_sweep(FILE *out, const struct device_info *device, const struct shape *shape,
                         const struct sweep_shape *sweep, unsigned mode)
{
    static const char *const stages[] = {"FIRST", "SECOND", "THIRD", "CORE"};
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        define(out, stages[stage], sweep->radix[stage]);
    define(out, "OUTER", shape->outer);
    define(out, "WIDTH", shape_width(shape));
    define(out, "HEIGHT", shape_height(shape));
    define(out, "BANDS", shape_bands(shape));
    define(out, "HYBRID", shape->field->is_hybrid);
    define(out, "POINT_BYTES", shape->field->point_size);
    define(out, "SCALE_BITS", shape->field->scale_bits);
    define(out, "THREADS", sweep->threads);
    define(out, "ROUNDS", sweep->rounds);
    define(out, "REGISTERS", room_registers(device->family, sweep));
    define(out, "KEPT", sweep->kept);
    define(out, "AHEAD", sweep->ahead);
    define(out, "DERIVE", sweep->derive);
    define(out, "STAMPS", shape->overlap == OVERLAP_STAMPS);
    define(out, "EARLY_START", shape->overlap == OVERLAP_EARLY_START);

    define(out, "PTX", shape->ptx);
    define(out, "CACHE_POLICIES", shape->ptx && device->family->ptx >= PTX_CACHE_POLICY);
    define(out, "HOST_LIMITS_REGISTERS", device->family->vendor == VENDOR_NVIDIA);
    define(out, "LAUNCH_BRINGS_TILE", kernels_launch_memory(device, shape, sweep) > 0);
    /* Seconds, either way. A CPU's thread may be descheduled for that long. */
    define(out, "SPINS", device->is_gpu ? 1 << 21 : 100000000);

    /* A kernel for all operations also serves both kinds of ring, which saves building it twice. */
    define(out, "GUARDED", shape->guarded || mode == ANY_MODE);
    if (mode == ANY_MODE)
        fputs("#define MODE mode\n", out);
    else
        define(out, "MODE", mode % FOR_BATCHES);
    define(out, "FOR_ALL_MODES", mode == ANY_MODE);
    define(out, "BATCHED", mode & FOR_BATCHES || mode == ANY_MODE);
    define(out, "SUMMED", mode & FOR_SUMS || mode == ANY_MODE);
    define(out, "CONVOY", shape->is_convoy);
    define(out, "HAUL", HAUL);
}

static void write_common(FILE *out, const struct shape *shape, const struct sweep_shape *sweep)
{
    struct radices radices = {.outer = shape->outer};
    memcpy(radices.line, sweep->radix, sizeof radices.line);
    fputs(prelude_cl, out);
    shape->field->write_arithmetic(out, &radices);
    fprintf(out, "%s%s%s%s%s", memory_cl, slots_cl, points_cl, members_cl, operands_cl);
    fprintf(out, "%s%s%s", checksum_cl, line_cl, overlap_cl);
}

static void write_rows(FILE *out, const struct shape *shape)
{
    define(out, "STAGED", !shape->spares_l1);
    define(out, "BY_HALVES", false);
    define(out, "DUAL", false);
    define(out, "BAND_SHIFT", shape_band_shift(shape));
    define(out, "STRANDS", shape->strands);
    define(out, "CARRY_BITS", shape->field->carry_bits);
    define(out, "MAIL_WORDS", kernels_mail_words(shape));
    write_common(out, shape, &shape->rows);
    for (const char *const *source = shape->field->carry_sources; *source; source++)
        fputs(*source, out);
    fprintf(out, "%s%s", mail_cl, rows_cl);
}

static void write_columns(FILE *out, const struct device_info *device, const struct shape *shape,
                          unsigned mode)
{
    define(out, "STAGED", true);
    define(out, "ROW_FIRST", shape->rows.radix[FIRST]);
    define(out, "ROW_KEPT", shape->rows.kept);
    define(out, "SCALED", line_scales_first(shape->field, &shape->columns));
    define(out, "DUAL", line_needs_duals(shape->field, &shape->columns));
    define(out, "UNITS", device->compute_units);
    define(out, "RESIDENTS", shape->columns.residents);
    define(out, "BY_HALVES", shape->field->is_hybrid);
    write_common(out, shape, &shape->columns);
    fputs(columns_cl, out);
    if (shape->outer > 1 && (mode == ANY_MODE || mode % FOR_BATCHES == COLUMNS_SQUARE))
        fputs(outer_cl, out);
}

char *kernels_source(const struct device_info *device, const struct shape *shape,
                     const struct sweep_shape *sweep, unsigned mode)
{
    char *source = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&source, &size);
    define_sweep(out, device, shape, sweep, mode);
    if (sweep == &shape->rows)
        write_rows(out, shape);
    else
        write_columns(out, device, shape, mode);
    fclose(out);
    return source;
}

bool kernels_need_extended_launcher(const struct device_info *device, const struct shape *shape)
{
    return (shape->ptx && shape->overlap) || kernels_launch_memory(device, shape, &shape->rows) ||
           kernels_launch_memory(device, shape, &shape->columns);
}

struct launcher *kernels_launcher(struct device *device, const struct shape *shape,
                                  struct error *err)
{
    if (kernels_need_extended_launcher(&device->info, shape))
        return device_extended_launcher(device, err);
    return device->opencl;
}

struct kernel *kernels_build(struct launcher *launcher, const struct shape *shape,
                             const struct sweep_shape *sweep, unsigned mode, const char *name,
                             struct error *err)
{
    const struct device_info *device = &launcher->device->info;
    const unsigned registers = room_registers(device->family, sweep);
    char *source = kernels_source(device, shape, sweep, mode);
    struct kernel *kernel = launcher->build(launcher, source, name, registers, err);
    free(source);
    return kernel;
}

struct build {
    struct launcher *launcher;
    const struct shape *shape;
    const struct sweep_shape *sweep;
    unsigned mode;
    struct task *task;
    bool failed;
    struct error err;
};

static void run_build(void *data)
{
    struct build *build = data;
    struct kernel *kernel = kernels_build(build->launcher, build->shape, build->sweep, build->mode,
                                          "sweep", &build->err);
    build->failed = !kernel;
    if (kernel)
        build->launcher->discard(build->launcher, kernel);
}

int kernels_prepare(struct device *device, const struct shape *shape, struct error *err)
{
    struct launcher *launcher = kernels_launcher(device, shape, err);
    if (!launcher)
        return -1;
    struct build builds[] = {
        {launcher, shape, &shape->rows, kernels_row_build(shape, ROWS_CARRY)},
        {launcher, shape, &shape->columns, kernels_column_build(shape, COLUMNS_SQUARE)},
        {launcher, shape, &shape->rows, kernels_row_build(shape, ROWS_CARRY_WATCHED)},
        {launcher, shape, &shape->rows, ANY_MODE},
        {launcher, shape, &shape->columns, kernels_column_build(shape, COLUMNS_PREPARE)},
        {launcher, shape, &shape->columns, kernels_column_build(shape, COLUMNS_MULTIPLY)},
    };
    /* A convoy only squares. */
    size_t count = shape->is_convoy ? 3 : COUNT_OF(builds);
    if (!shape->specialise)
        count = 2;
    for (size_t i = 0; i < count; i++)
        builds[i].task = task_start(run_build, &builds[i]);
    int rc = 0;
    for (size_t i = 0; i < count; i++) {
        task_join(builds[i].task);
        if (builds[i].failed) {
            *err = builds[i].err;
            rc = -1;
        }
    }
    return rc;
}
