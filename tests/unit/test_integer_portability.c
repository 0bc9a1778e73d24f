/* The integer transform's kernels compile with no FP64, for AMD's cards, which are not at hand. */
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/memory.h"
#include "gpu/residue/transform/convolution_kernel.h"
#include "gpu/residue/transform/plan.h"
#include "gpu/residue/transform/sweeps.h"
#include "tests/support/support.h"

static struct device radeon = {
    .info = {.is_gpu = true, .compute_units = 60, .max_group_size = 256, .local_memory = 64 << 10}};
static unsigned compiled;

/* Compiles to machine code for RDNA 2, with the built-in functions left to be linked. */
cl_program __wrap_program_build(struct device *device, const char *const *sources,
                                const char *options, struct error *err)
{
    const char *folder = NULL;
    close(test_directory(&folder));
    char *path = memory_printf("%s/kernel.cl", folder);
    FILE *file = fopen(path, "we");
    assert_non_null(file);
    for (; *sources; sources++)
        fputs(*sources, file);
    assert_int_equal(fclose(file), 0);

    char *command =
        memory_printf("clang -cl-std=CL1.2 --target=amdgcn-amd-amdhsa -mcpu=gfx1030 -nogpulib "
                      "-Xclang -cl-ext=-cl_khr_fp64 -O1 -ferror-limit=1 -S -o /dev/null %s",
                      options);
    char *arguments[32] = {0};
    size_t count = 0;
    for (char *rest = command; rest;)
        arguments[count++] = strsep(&rest, " ");
    arguments[count] = path;
    pid_t child = 0;
    const bool started = posix_spawnp(&child, "clang", NULL, NULL, arguments, environ) == 0;
    free(command);
    free(path);
    if (!started)
        skip();
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    compiled += status == 0;
    return NULL;
}

/* Returns how many of the three programs compile. */
static unsigned compile_sweeps(const struct field *field)
{
    struct error err;
    struct plans plans;
    plan_shapes(&plans, &radeon.info, field, (struct demand){.exponent = 136279841}, true);
    const struct shape *shape = &plans.shapes[0];
    compiled = 0;
    kernels_build(radeon.opencl, shape, &shape->rows, ANY_MODE, "sweep", &err);
    kernels_build(radeon.opencl, shape, &shape->columns, ANY_MODE, "sweep", &err);
    const struct spectrum spectrum = sweeps_spectrum(shape);
    const struct convolution_means means = convolution_means(&radeon.info, &spectrum, false);
    const struct convolution_plan plan = convolution_plan(&means, CORE_RADIX);
    char *source = convolution_source(&radeon.info, &spectrum, false, &plan.radices);
    radeon.opencl->build(radeon.opencl, source, "convolve", MAX_REGISTERS, &err);
    free(source);
    return compiled;
}

static void integer_kernels_compile(void **state)
{
    assert_int_equal(compile_sweeps(&fp32_field), 3);
    assert_int_equal(compile_sweeps(&m31_field), 3);
    assert_int_equal(compile_sweeps(&triple_field), 3);
    assert_int_equal(compile_sweeps(&integer_field), 3);
    words_build(radeon.opencl, "pack", &(struct error){0});
    assert_int_equal(compiled, 4);
}

static void fp64_kernels_do_not(void **state)
{
    assert_int_equal(compile_sweeps(&fp64_field), 0);
}

int main(void)
{
    radeon.info.family = family_of_gpu("gfx1030");
    radeon.opencl = opencl_launcher_new(&radeon);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integer_kernels_compile),
        cmocka_unit_test(fp64_kernels_do_not),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
