/* NVIDIA's library is found without a vendor file. PoCL's stands in for it. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "gpu/device/launcher.h"
#include "gpu/device/platforms.h"
#include "tests/support/support.h"

static const char *stand_in;

void *__real_dlopen(const char *name, int flags);

void *__wrap_dlopen(const char *name, int flags)
{
    if (strcmp(name, "libnvidia-opencl.so.1") == 0)
        name = stand_in;
    return __real_dlopen(name, flags);
}

static size_t platforms_with(const char *library)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    stand_in = library;
    return platforms_list(platforms);
}

static void a_library_that_the_loader_does_not_know_runs_kernels(void **state)
{
    /* The loader reads its vendor files at the first call, and never again. */
    setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
    assert_int_equal(platforms_with("libpocl.so.2"), 0);
    unsetenv("OCL_ICD_VENDORS");
    assert_int_equal(platforms_with("libabsent.so.1"), 0);
    assert_int_equal(platforms_with("libm.so.6"), 0);
    if (!__real_dlopen("libpocl.so.2", RTLD_NOW))
        skip();
    assert_int_equal(platforms_with("libpocl.so.2"), 1);

    struct error err;
    struct launcher *launcher = test_device()->opencl;
    struct kernel *kernel =
        launcher->build(launcher, "kernel void fill(global int *x) { *x = 7; }", "fill", 32, &err);
    assert_ok(kernel, &err);
    struct buffer *buffer = launcher->allocate(launcher, sizeof(int), NULL, &err);
    assert_ok(buffer, &err);
    const struct launch launch = {kernel, 1, 1, &BUFFER(buffer), 1};
    assert_ok(launcher->launch(launcher, &launch, &err) == 0, &err);
    int value = 0;
    assert_ok(launcher->read(launcher, &value, buffer, sizeof value, &err) == 0, &err);
    assert_int_equal(value, 7);
    launcher->release(launcher, buffer);
    launcher->discard(launcher, kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_library_that_the_loader_does_not_know_runs_kernels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
