#include "gpu/residue/transform/kernels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/task.h"
#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/correlate.h"

extern const char prelude_cl[], memory_cl[], line_cl[], overlap_cl[], mail_cl[], rows_cl[],
    columns_cl[];
extern const char fp64_cl[], fp64_carry_cl[], integer_cl[], integer_carry_cl[];

const char *const kernel_sources[] = {
    OWLD_VERSION, memory_cl, prelude_cl,    line_cl,    overlap_cl,       mail_cl, rows_cl,
    columns_cl,   fp64_cl,   fp64_carry_cl, integer_cl, integer_carry_cl, NULL};

unsigned kernels_mail_words(const struct shape *shape)
{
    const unsigned carries = shape->rows.radix[CORE], highs = 31 / (shape->field->carry_bits - 31);
    return (carries + (carries + highs - 1) / highs + 1) / 2 * 2;
}

unsigned kernels_row_build(const struct shape *shape, enum row_mode mode)
{
    return shape->specialise && mode <= ROWS_CARRY_WATCHED ? mode : ANY_MODE;
}

unsigned kernels_column_build(const struct shape *shape, enum column_mode mode)
{
    return shape->specialise ? mode : ANY_MODE;
}

static void define(FILE *out, const char *name, uint64_t value)
{
    fprintf(out, "#define %s %" PRIu64 "\n", name, value);
}

char *kernels_source(const struct device_info *device, const struct shape *shape,
                     const struct sweep_shape *sweep, unsigned mode)
{
    static const char *const macros[] = {"FIRST", "SECOND", "THIRD", "CORE"};
    static const char *const names[] = {"first", "second", "third", "core"};
    const bool rows = sweep == &shape->rows;
    char *source = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&source, &size);

    for (enum stage stage = FIRST; stage < STAGES; stage++)
        define(out, macros[stage], sweep->radix[stage]);
    define(out, "WIDTH", shape_width(shape));
    define(out, "PTX", shape->ptx);
    define(out, "SCALE_BITS", shape->field->scale_bits);
    define(out, "OVERLAP", shape->overlap);
    /* Seconds, either way. A CPU's thread may be descheduled for that long. */
    define(out, "SPINS", device->is_gpu ? 1 << 21 : 2000000000);
    define(out, "THREADS", sweep->threads);
    define(out, "KEPT", sweep->kept);
    define(out, "STAGED", !rows || !shape->spares_l1);
    define(out, "AHEAD", sweep->ahead);
    define(out, "DERIVE", sweep->derive);
    if (mode == ANY_MODE)
        fputs("#define MODE mode\n", out);
    else
        define(out, "MODE", mode);
    if (rows) {
        define(out, "HEIGHT", shape_height(shape));
        define(out, "STRANDS", shape->strands);
        define(out, "CARRY_BITS", shape->field->carry_bits);
        define(out, "MAIL_WORDS", kernels_mail_words(shape));
    } else {
        define(out, "ROW_FIRST", shape->rows.radix[FIRST]);
        define(out, "ROW_KEPT", shape->rows.kept);
        define(out, "SCALED", line_real_factor(shape->field, &shape->columns) > 1);
        define(out, "DUAL", line_needs_duals(shape->field, &shape->columns));
        define(out, "OUTER", shape->outer);
    }

    fputs(prelude_cl, out);
    fputs(shape->field->source, out);
    fputs(memory_cl, out);
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        codelet_write(out, shape->field->butterflies, names[stage], sweep->radix[stage]);
    fputs(line_cl, out);
    fputs(overlap_cl, out);
    if (rows) {
        fprintf(out, "%s%s%s", shape->field->carry_source, mail_cl, rows_cl);
    } else {
        codelet_write(out, shape->field->butterflies, "outer", shape->outer);
        fputs(columns_cl, out);
        if (mode == CORRELATE_MODE)
            correlate_write(out, device, shape);
    }
    fclose(out);
    return source;
}

struct launcher *kernels_launcher(struct device *device, const struct shape *shape,
                                  struct error *err)
{
    if (!shape->overlap || !shape->ptx)
        return device->opencl;
    return device_extended_launcher(device, err);
}

struct kernel *kernels_build(struct launcher *launcher, const struct shape *shape,
                             const struct sweep_shape *sweep, unsigned mode, const char *name,
                             struct error *err)
{
    /* Each quarter of a multiprocessor has 512 registers a lane, given out in eights. */
    const unsigned warps = ((sweep->threads + 31) / 32 * sweep->residents + 3) / 4;
    const unsigned registers = MIN(512 / warps / 8 * 8, MAX_REGISTERS);
    char *source = kernels_source(&launcher->device->info, shape, sweep, mode);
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
        {launcher, shape, &shape->rows, ANY_MODE},
        {launcher, shape, &shape->columns, kernels_column_build(shape, COLUMNS_SQUARE)},
        {launcher, shape, &shape->rows, ROWS_CARRY},
        {launcher, shape, &shape->rows, ROWS_CARRY_WATCHED},
        {launcher, shape, &shape->columns, COLUMNS_PREPARE},
        {launcher, shape, &shape->columns, COLUMNS_MULTIPLY},
    };
    const size_t count = shape->specialise ? COUNT_OF(builds) : 2;
    for (size_t i = 0; i < count; i++)
        builds[i].task = task_start(run_build, &builds[i]);
    int rc = 0;
    for (size_t i = 0; i < count; i++) {
        task_join(builds[i].task);
        if (builds[i].failed)
            *err = builds[i].err, rc = -1;
    }
    return rc;
}
