#include "tests/support/arithmetic.h"

#include <stdlib.h>

#include "gpu/device/program.h"
#include "gpu/residue/transform/codelet.h"
#include "tests/support/support.h"

extern const char prelude_cl[];

static char *source_of(const struct field *field, unsigned radix, const char *statements, bool ptx)
{
    char *source = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&source, &size);
    fprintf(out, "#define THREADS 1\n#define PTX %d\n#define SLOTS %d\n", ptx, SLOTS);
    fprintf(out, "#define FIRST %u\n#define SECOND 1\n#define THIRD 1\n#define CORE 4\n", radix);
    fprintf(out, "#define OUTER 1\n#define HYBRID %d\n#define CARRY_BITS %u\n", field->is_hybrid,
            field->carry_bits);
    fprintf(out, "#define SCALE_BITS %u\n%s", field->scale_bits, prelude_cl);
    field->write_arithmetic(out, &(struct radices){{radix, 1, 1, 4}, 1});
    for (const char *const *carry = field->carry_sources; *carry; carry++)
        fputs(*carry, out);
    fprintf(
        out,
        "kernel void test(global ulong2 *all) { ulong2 v[SLOTS]; all += SLOTS * get_global_id(0);"
        "EACH (i, 0, SLOTS) v[i] = all[i]; %s; EACH (i, 0, SLOTS) all[i] = v[i]; }",
        statements);
    fclose(out);
    return source;
}

void arithmetic_run(const struct field *field, unsigned radix, const char *statements, void *before,
                    void *after)
{
    const size_t bytes = (size_t)CASES * SLOTS * 16;
    struct device *device = test_device();
    char *source = source_of(field, radix, statements, device->info.family->ptx >= PTX_SCOPES);
    struct error err;
    cl_program program = program_build(device, (const char *const[]){source, NULL}, "-w", &err);
    free(source);
    cl_mem buffer = program ? device_buffer(device, bytes, before, &err) : NULL;
    assert_ok(buffer, &err);
    cl_kernel kernel = clCreateKernel(program, "test", NULL);
    assert_false(
        clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer) ||
        clEnqueueNDRangeKernel(device->queue, kernel, 1, NULL, &(size_t){CASES}, &(size_t){1}, 0,
                               NULL, NULL) ||
        clEnqueueReadBuffer(device->queue, buffer, CL_TRUE, 0, bytes, after, 0, NULL, NULL));
    clReleaseKernel(kernel);
    clReleaseMemObject(buffer);
    clReleaseProgram(program);
}
