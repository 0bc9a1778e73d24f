/* The cache of built programs and tuning. */
#include <dirent.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/task.h"
#include "gpu/device/launcher.h"
#include "gpu/device/program.h"
#include "gpu/device/tuning.h"
#include "tests/support/support.h"

static const char *const source[] = {"kernel void fill(global int *x) { *x = VALUE; }", NULL};
static atomic_uint compiled, arguments_set;

cl_program __real_clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                            const size_t *lengths, cl_int *status);

cl_program __wrap_clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                            const size_t *lengths, cl_int *status)
{
    compiled++;
    return __real_clCreateProgramWithSource(context, count, strings, lengths, status);
}

cl_int __real_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value);

cl_int __wrap_clSetKernelArg(cl_kernel kernel, cl_uint index, size_t size, const void *value)
{
    arguments_set++;
    return __real_clSetKernelArg(kernel, index, size, value);
}

/* Only a GPU's programs are kept on the disk. */
static struct device *open_as_gpu(const char *cache, const char *driver)
{
    struct error err;
    struct device_info info = test_device()->info;
    info.is_gpu = true;
    snprintf(info.driver, sizeof info.driver, "%s", driver);
    struct device *device = device_open(&info, cache, &err);
    assert_ok(device, &err);
    return device;
}

static void assert_runs(const char *cache, const char *driver, unsigned compilations)
{
    struct error err;
    struct device *device = open_as_gpu(cache, driver);
    compiled = 0;
    for (int again = 0; again < 2; again++) {
        cl_program program = program_build(device, source, "-DVALUE=7", &err);
        assert_ok(program, &err);
        cl_kernel kernel = clCreateKernel(program, "fill", NULL);
        cl_mem buffer = device_buffer(device, sizeof(int), NULL, &err);
        int value = 0;
        clSetKernelArg(kernel, 0, sizeof(cl_mem), (const void *)&buffer);
        clEnqueueTask(device->queue, kernel, 0, NULL, NULL);
        clEnqueueReadBuffer(device->queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
        assert_int_equal(value, 7);
        clReleaseMemObject(buffer);
        clReleaseKernel(kernel);
        clReleaseProgram(program);
    }
    assert_int_equal(compiled, compilations);
    device_close(device);
}

static void a_program_is_compiled_once_for_each_driver(void **state)
{
    const char *cache = NULL;
    DIR *listing = fdopendir(test_directory(&cache));
    assert_runs(cache, "1.0", 1);
    assert_runs(cache, "1.0", 0);
    assert_runs(cache, "1.1", 1);

    /* Damaged entries are made again. */
    for (const struct dirent *entry; (entry = readdir(listing));) {
        int file = entry->d_type == DT_REG ? openat(dirfd(listing), entry->d_name, O_WRONLY) : -1;
        if (file >= 0) {
            assert_int_equal(pwrite(file, "?", 1, 200), 1);
            close(file);
        }
    }
    closedir(listing);
    assert_runs(cache, "1.0", 1);
    assert_runs(cache, "1.0", 0);
}

static void a_build_error_has_the_compilers_words(void **state)
{
    struct error err;
    assert_null(program_build(test_device(), source, "", &err));
    assert_int_equal(err.kind, ERROR_DEVICE);
    assert_non_null(strstr(err.text, "VALUE"));
}

static void tuning_is_kept_by_driver_and_source(void **state)
{
    const char *cache = NULL;
    close(test_directory(&cache));
    struct device *first = open_as_gpu(cache, "1.0"), *same = open_as_gpu(cache, "1.0"),
                  *updated = open_as_gpu(cache, "1.1");
    tuning_remember(first, source, "topic", json_true());
    assert_true(json_is_true(tuning_recall(same, source, "topic")));
    assert_null(tuning_recall(same, source, "other topic"));
    assert_null(tuning_recall(same, (const char *const[]){"other source", NULL}, "topic"));
    assert_null(tuning_recall(updated, source, "topic"));
    device_close(first);
    device_close(same);
    device_close(updated);
}

static void build_on(void *device)
{
    cl_program program = program_build(device, source, "-DVALUE=7", &(struct error){0});
    if (program)
        clReleaseProgram(program);
}

static void threads_that_want_one_program_compile_it_once(void **state)
{
    struct device *device = open_as_gpu(NULL, "1.0");
    struct task *tasks[8];
    compiled = 0;
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        tasks[i] = task_start(build_on, device);
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        task_join(tasks[i]);
    assert_int_equal(compiled, 1);
    device_close(device);
}

/* Another channel's new buffer may have the handle of one that was passed and has been released. */
static void arguments_are_set_again_after_any_channel_allocates(void **state)
{
    struct error err;
    struct device *channel = device_open_channel(test_device(), &err);
    struct launcher *own = test_device()->opencl, *other = channel->opencl;
    struct kernel *kernel =
        own->build(own, "kernel void fill(global int *x) { *x = 7; }", "fill", 0, &err);
    assert_ok(kernel, &err);
    struct buffer *buffer = other->allocate(other, sizeof(int), NULL, &err);
    const struct launch launch = {kernel, 1, 1, (struct argument[]){BUFFER(buffer)}, 1};
    arguments_set = 0;
    for (unsigned round = 1; round <= 2; round++) {
        for (int again = 0; again < 2; again++)
            assert_ok(own->launch(own, &launch, &err) == 0, &err);
        assert_int_equal(arguments_set, round);
        other->release(other, other->allocate(other, sizeof(int), NULL, &err));
    }
    assert_ok(own->finish(own, &err) == 0, &err);
    other->release(other, buffer);
    own->discard(own, kernel);
    device_close(channel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_program_is_compiled_once_for_each_driver),
        cmocka_unit_test(threads_that_want_one_program_compile_it_once),
        cmocka_unit_test(arguments_are_set_again_after_any_channel_allocates),
        cmocka_unit_test(a_build_error_has_the_compilers_words),
        cmocka_unit_test(tuning_is_kept_by_driver_and_source),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
