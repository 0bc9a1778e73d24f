#include "gpu/residue/transform/kernels.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/task.h"
#include "gpu/device/program.h"
#include "gpu/residue/transform/codelet.h"
#include "gpu/residue/transform/correlate.h"

extern const char prelude_cl[], line_cl[], mail_cl[], rows_cl[], columns_cl[];
extern const char fp64_cl[], fp64_carry_cl[], integer_cl[], integer_carry_cl[];

const char *const kernel_sources[] = {OWLD_VERSION, prelude_cl,       line_cl, mail_cl,
                                      rows_cl,      columns_cl,       fp64_cl, fp64_carry_cl,
                                      integer_cl,   integer_carry_cl, NULL};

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
    define(out, "THREADS", sweep->threads);
    define(out, "KEPT", sweep->kept);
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
        /* Seconds, either way. A CPU's thread may be descheduled for that long. */
        define(out, "SPINS", device->is_gpu ? 1 << 21 : 2000000000);
    } else {
        define(out, "ROW_FIRST", shape->rows.radix[FIRST]);
        define(out, "SCALED", line_real_factor(shape->field, &shape->columns) > 1);
        define(out, "DUAL", line_needs_duals(shape->field, &shape->columns));
        define(out, "OUTER", shape->outer);
    }

    fputs(prelude_cl, out);
    fputs(shape->field->source, out);
    for (enum stage stage = FIRST; stage < STAGES; stage++)
        codelet_write(out, shape->field->butterflies, names[stage], sweep->radix[stage]);
    fputs(line_cl, out);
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

cl_program kernels_build(struct device *device, const struct shape *shape,
                         const struct sweep_shape *sweep, unsigned mode, struct error *err)
{
    char options[64] = "-w";
    if (device->info.nvidia_capability) {
        /* Each quarter of a multiprocessor has 512 registers a lane, given out in eights. */
        const unsigned warps = ((sweep->threads + 31) / 32 * sweep->residents + 3) / 4;
        const unsigned registers = 512 / warps / 8 * 8;
        snprintf(options, sizeof options, "-w -cl-nv-maxrregcount=%u",
                 registers > 255 ? 255 : registers);
    }
    char *source = kernels_source(&device->info, shape, sweep, mode);
    cl_program program = program_build(device, (const char *const[]){source, NULL}, options, err);
    free(source);
    return program;
}

struct build {
    struct device *device;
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
    cl_program program =
        kernels_build(build->device, build->shape, build->sweep, build->mode, &build->err);
    build->failed = !program;
    if (program)
        clReleaseProgram(program);
}

int kernels_prepare(struct device *device, const struct shape *shape, struct error *err)
{
    struct build builds[] = {
        {device, shape, &shape->rows, ANY_MODE},
        {device, shape, &shape->columns, kernels_column_build(shape, COLUMNS_SQUARE)},
        {device, shape, &shape->rows, ROWS_CARRY},
        {device, shape, &shape->rows, ROWS_CARRY_WATCHED},
        {device, shape, &shape->columns, COLUMNS_PREPARE},
        {device, shape, &shape->columns, COLUMNS_MULTIPLY},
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
