/* The CUDA launcher, against a stand-in for the driver that has three cards and runs no kernels. */
#include <stdlib.h>
#include <string.h>

#include "gpu/device/cuda/cuda.h"
#include "gpu/residue/residue.h"
#include "tests/support/support.h"

enum { CARDS = 3, UNITS = 132, UNIT_MEMORY = 228 << 10, RESERVED = 1 << 10, USED = 20000 };
enum { INVALID_VALUE = 1, INVALID_DEVICE = 101, INVALID_CONTEXT = 201, ILLEGAL_ADDRESS = 700 };

static struct driver {
    int card, fault, contexts, buffers, modules, streams, events[4], events_made, most_dynamic;
    unsigned registers, queued, finished, recorded, graphs;
    int refusal;
    bool is_current, is_recording;
    struct cu_launch_config config;
    int first_argument;
    bool overlaps;
} driver;

static int outcome(void)
{
    return driver.is_current ? driver.fault : INVALID_CONTEXT;
}

static int cuInit(unsigned flags)
{
    return 0;
}

static int cuGetErrorString(int status, const char **text)
{
    *text = status == ILLEGAL_ADDRESS ? "an illegal memory access was encountered" : NULL;
    return *text ? 0 : INVALID_VALUE;
}

static int cuDeviceGet(int *card, int ordinal)
{
    *card = ordinal;
    return ordinal < CARDS ? 0 : INVALID_DEVICE;
}

static int cuDeviceGetAttribute(int *value, int attribute, int card)
{
    *value =
        attribute == CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE ? (card + 1) << 20 : UNIT_MEMORY - RESERVED;
    return 0;
}

static int cuDeviceGetUuid_v2(unsigned char *uuid, int card)
{
    memset(uuid, 0xa0 + card, UUID_BYTES);
    return 0;
}

static int cuCtxCreate_v2(void **context, unsigned flags, int card)
{
    if (driver.refusal)
        return driver.refusal;
    driver.card = card, driver.contexts++, driver.is_current = true;
    *context = &driver;
    return 0;
}

static int cuCtxDestroy_v2(void *context)
{
    driver.contexts--;
    return 0;
}

static int cuCtxSetCurrent(void *context)
{
    driver.is_current = context == &driver;
    return 0;
}

static int cuStreamCreate(void **stream, unsigned flags)
{
    assert_int_equal(flags, CU_STREAM_NON_BLOCKING);
    *stream = (char *)&driver + ++driver.streams;
    return 0;
}

static int cuStreamDestroy_v2(void *stream)
{
    driver.streams--;
    return 0;
}

static int cuStreamSynchronize(void *stream)
{
    driver.finished = driver.queued;
    return outcome();
}

static int cuMemAllocAsync(void **buffer, size_t size, void *stream)
{
    if (size > 1000)
        return CU_ERROR_OUT_OF_MEMORY;
    driver.buffers++;
    *buffer = memset(malloc(size), 0xff, size);
    return 0;
}

static int cuMemFreeAsync(void *buffer, void *stream)
{
    driver.buffers--;
    free(buffer);
    return 0;
}

static int cuMemsetD8Async(void *buffer, unsigned char value, size_t size, void *stream)
{
    memset(buffer, value, size);
    return outcome();
}

static int cuMemcpyHtoDAsync_v2(void *out, const void *in, size_t size, void *stream)
{
    memcpy(out, in, size);
    return outcome();
}

static int cuMemcpyDtoDAsync_v2(void *out, void *in, size_t size, void *stream)
{
    return cuMemcpyHtoDAsync_v2(out, in, size, stream);
}

#define cuMemcpyDtoHAsync_v2 cuMemcpyDtoDAsync_v2

static int cuModuleLoadDataEx(void **module, const void *ptx, unsigned count,
                              int *options, /* NOLINT(readability-non-const-parameter) */
                              void **values)
{
    assert_int_equal(options[0], CU_JIT_MAX_REGISTERS);
    driver.registers = (unsigned)(uintptr_t)values[0], driver.modules++;
    *module = &driver;
    return 0;
}

static int cuModuleGetFunction(void **function, void *module, const char *name)
{
    return strcmp(name, "idle") == 0 ? outcome() : INVALID_VALUE;
}

static int cuFuncGetAttribute(int *value, int attribute, void *function)
{
    *value = USED;
    return 0;
}

static int cuFuncSetAttribute(void *function, int attribute, int value)
{
    driver.most_dynamic = value;
    return value + USED > UNIT_MEMORY - RESERVED ? INVALID_VALUE : 0;
}

static int fitting(size_t dynamic)
{
    return (int)(UNIT_MEMORY / (USED + dynamic + RESERVED));
}

static int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *groups, void *function, int threads,
                                                       size_t shared_bytes)
{
    *groups = fitting(shared_bytes);
    return 0;
}

static int cuModuleUnload(void *module)
{
    driver.modules--;
    return 0;
}

static int cuLaunchKernelEx(const struct cu_launch_config *config, void *function, void **arguments,
                            void **extra)
{
    driver.config = *config;
    driver.recorded += driver.is_recording;
    driver.queued += !driver.is_recording;
    driver.first_argument = *(int *)arguments[0];
    driver.overlaps =
        config->attribute_count == 1 && config->attributes->value[0] == 1 &&
        config->attributes->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    return (int)config->shared_bytes > driver.most_dynamic ? INVALID_VALUE : outcome();
}

static int cuStreamBeginCapture_v2(void *stream, int mode)
{
    driver.is_recording = true;
    return 0;
}

static int cuStreamEndCapture(void *stream, void **graph)
{
    driver.is_recording = false, driver.graphs++;
    return 0;
}

static int cuGraphInstantiateWithFlags(void **runnable, void *graph, unsigned long long flags)
{
    *runnable = &driver, driver.graphs++;
    return 0;
}

static int cuGraphDestroy(void *graph)
{
    driver.graphs--;
    return 0;
}

#define cuGraphExecDestroy cuGraphDestroy

static int cuGraphLaunch(void *runnable, void *stream)
{
    driver.queued += driver.recorded;
    return outcome();
}

static int cuEventDestroy_v2(void *event)
{
    driver.events_made--;
    return 0;
}

static int cuEventCreate(void **event, unsigned flags)
{
    *event = &driver.events[driver.events_made++];
    return 0;
}

static int cuEventRecord(void *event, void *stream)
{
    assert_false(driver.is_recording);
    *(int *)event = (int)driver.queued;
    return 0;
}

static int cuEventSynchronize(void *event)
{
    driver.finished = (unsigned)*(int *)event;
    return 0;
}

int __wrap_cuda_api_load(struct cuda_api *api, struct error *err)
{
#define STAND_IN(name, ...) name,
    *api = (struct cuda_api){CUDA_FUNCTIONS(STAND_IN)};
    return 0;
}

static struct launcher *open_card(const char *uuid, struct error *err)
{
    struct device *device = test_device();
    snprintf(device->info.uuid, sizeof device->info.uuid, "%s", uuid);
    device->info.compute_units = UNITS;
    return cuda_launcher_new(device, err);
}

static int set_up(void **state)
{
    driver = (struct driver){0};
    *state = open_card("a1a1a1a1-a1a1-a1a1-a1a1-a1a1a1a1a1a1", &(struct error){0});
    driver.is_current = false; /* as if another thread were to use it */
    return *state ? 0 : -1;
}

static int tear_down(void **state)
{
    struct launcher *launcher = *state;
    launcher->close(launcher);
    return driver.contexts || driver.buffers || driver.modules || driver.streams || driver.graphs ||
           driver.events_made;
}

static struct kernel *build(struct launcher *launcher, const char *name, struct error *err)
{
    return launcher->build(launcher, "kernel void idle(int unused) {}", name, 168, err);
}

static int launch(struct launcher *launcher, struct kernel *kernel, size_t groups, bool overlaps,
                  struct error *err)
{
    const int seven = 7;
    return launcher->launch(
        launcher, &(struct launch){kernel, groups, 64, &ARGUMENT(seven), 1, overlaps}, err);
}

static void the_card_is_found_by_its_uuid(void **state)
{
    struct error err;
    assert_int_equal(driver.card, 1);
    assert_null(open_card("a3a3a3a3-a3a3-a3a3-a3a3-a3a3a3a3a3a3", &err));
    assert_non_null(strstr(err.text, "no card with the UUID 'a3a3"));
    driver.refusal = INVALID_DEVICE;
    assert_null(open_card("a2a2a2a2-a2a2-a2a2-a2a2-a2a2a2a2a2a2", &err));
    assert_int_equal(err.kind, ERROR_DEVICE);
    assert_non_null(strstr(err.text, "open the device in CUDA: CUDA error 101"));
}

static void a_job_runs_without_a_context_that_has_no_room(void **state)
{
    const struct ring_options options = {
        .shape = "FP64/2.2.1.4,4x1,0,1,0/2.4.1.4,8x1,0,1,0/1,1,1,0,1,0"};
    struct error err;
    driver.refusal = CU_ERROR_OUT_OF_MEMORY;
    struct ring *ring = ring_open(test_device(), 21701, &options, &err);
    assert_ok(ring, &err);
    assert_string_not_equal(ring_shape(ring), options.shape);
    ring_close(ring);
}

static void buffers_hold_what_they_are_given(void **state)
{
    struct launcher *launcher = *state;
    struct error err;
    char got[4];
    struct buffer *a = launcher->allocate(launcher, 4, "abc", &err);
    struct buffer *b = launcher->allocate(launcher, 4, NULL, &err);
    assert_ok(a && b && launcher->copy(launcher, b, a, 2, &err) == 0, &err);
    assert_ok(launcher->write(launcher, b, "x", 1, &err) == 0, &err);
    assert_ok(launcher->read(launcher, got, b, 4, &err) == 0, &err);
    assert_memory_equal(got, "xb\0", 4);

    assert_null(launcher->allocate(launcher, 2000, NULL, &err));
    assert_int_equal(err.kind, ERROR_MEMORY);
    launcher->release(launcher, a);
    launcher->release(launcher, b);
}

static void launches_are_passed_on_and_paced(void **state)
{
    struct launcher *launcher = *state;
    struct error err;
    struct kernel *kernel = build(launcher, "idle", &err);
    assert_ok(kernel, &err);
    assert_int_equal(driver.registers, 168);
    for (unsigned i = 0; i < 5 * LAUNCH_BATCH; i++) {
        assert_ok(launch(launcher, kernel, 5000, i % 2, &err) == 0, &err);
        assert_int_equal(driver.overlaps, i % 2);
        assert_in_range(driver.queued - driver.finished, i < LAUNCH_BATCH ? 1 : LAUNCH_BATCH,
                        2 * LAUNCH_BATCH);
    }
    assert_int_equal(driver.config.grid[0], 5000);
    assert_int_equal(driver.config.block[0], 64);
    assert_int_equal(driver.first_argument, 7);
    launcher->discard(launcher, kernel);
}

static void a_recording_is_replayed_and_paced(void **state)
{
    enum { LAUNCHES = 2 * LAUNCH_BATCH };
    struct launcher *launcher = *state;
    struct error err;
    struct kernel *kernel = build(launcher, "idle", &err);
    assert_ok(launcher->record(launcher, &err) == 0, &err);
    for (unsigned i = 0; i < LAUNCHES; i++)
        assert_ok(launch(launcher, kernel, 5000, true, &err) == 0, &err);
    struct recording *recording = launcher->end_recording(launcher, &err);
    assert_ok(recording, &err);
    assert_int_equal(driver.queued, 0);
    for (unsigned i = 0; i < 3; i++) {
        assert_ok(launcher->replay(launcher, recording, 2, &err) == 0, &err);
        assert_int_equal(driver.finished, 2 * i * LAUNCHES);
    }
    launcher->forget(launcher, recording);
    launcher->discard(launcher, kernel);
}

static void a_channel_shares_the_context_and_kernels_but_not_the_stream(void **state)
{
    struct launcher *launchers[2] = {*state};
    struct error err;
    test_device()->extended = launchers[0];
    struct device *channel = device_open_channel(test_device(), &err);
    assert_ok(channel, &err);
    launchers[1] = device_extended_launcher(channel, &err);
    void *streams[2];
    for (size_t i = 0; i < 2; i++) {
        struct kernel *kernel = build(launchers[i], "idle", &err);
        assert_ok(launch(launchers[i], kernel, 5000, false, &err) == 0, &err);
        streams[i] = driver.config.stream;
        launchers[i]->discard(launchers[i], kernel);
    }
    device_close(channel);
    test_device()->extended = NULL;
    assert_ptr_not_equal(streams[0], streams[1]);
    assert_int_equal(driver.contexts, 1);
    assert_int_equal(driver.modules, 1);
}

static void few_groups_are_spread_over_all_units(void **state)
{
    struct launcher *launcher = *state;
    struct error err;
    struct kernel *kernel = build(launcher, "idle", &err);
    for (int groups = 1; groups < 20 * UNITS; groups += 33) {
        const int share = (groups + UNITS - 1) / UNITS;
        assert_ok(launch(launcher, kernel, (size_t)groups, true, &err) == 0, &err);
        assert_int_equal(fitting(driver.config.shared_bytes),
                         share < fitting(0) ? share : fitting(0));
    }
    launcher->discard(launcher, kernel);
}

static void a_launch_gets_its_local_memory_or_is_refused(void **state)
{
    struct launcher *launcher = *state;
    struct error err;
    struct kernel *kernel = build(launcher, "idle", &err);
    const int seven = 7;
    struct launch large = {kernel, 5000, 64, &ARGUMENT(seven), 1, .local_memory = 90 << 10};
    assert_ok(launcher->launch(launcher, &large, &err) == 0, &err);
    assert_int_equal(driver.config.shared_bytes, 90 << 10);

    large.groups = UNITS;
    assert_ok(launcher->launch(launcher, &large, &err) == 0, &err);
    assert_true(driver.config.shared_bytes >= 90 << 10);
    assert_int_equal(fitting(driver.config.shared_bytes), 1);

    large.local_memory = UNIT_MEMORY - USED;
    assert_int_equal(launcher->launch(launcher, &large, &err), -1);
    launcher->discard(launcher, kernel);
}

static void sizes_come_from_the_driver(void **state)
{
    struct device_info known = {.uuid = "a2a2a2a2-a2a2-a2a2-a2a2-a2a2a2a2a2a2"}, hidden = {0};
    cuda_describe(&known);
    assert_int_equal(known.cache, 3 << 20);
    assert_int_equal(known.extended_local_memory, UNIT_MEMORY - RESERVED);
    cuda_describe(&hidden);
    assert_int_equal(hidden.cache, 0);
    assert_int_equal(hidden.extended_local_memory, 0);
}

static void faults_are_named_and_leak_nothing(void **state)
{
    struct launcher *launcher = *state;
    struct error err;
    assert_null(build(launcher, "missing", &err));
    assert_non_null(strstr(err.text, "load a kernel"));

    struct kernel *kernel = build(launcher, "idle", &err);
    driver.fault = ILLEGAL_ADDRESS;
    assert_int_equal(launch(launcher, kernel, 5000, true, &err), -1);
    assert_int_equal(err.kind, ERROR_DEVICE);
    assert_non_null(strstr(err.text, "CUDA error 700, an illegal memory access"));
    assert_null(launcher->allocate(launcher, 4, NULL, &err));
    assert_int_equal(launcher->finish(launcher, &err), -1);
    launcher->discard(launcher, kernel);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(the_card_is_found_by_its_uuid),
        TEST(a_job_runs_without_a_context_that_has_no_room),
        TEST(buffers_hold_what_they_are_given),
        TEST(launches_are_passed_on_and_paced),
        TEST(a_recording_is_replayed_and_paced),
        TEST(a_channel_shares_the_context_and_kernels_but_not_the_stream),
        TEST(few_groups_are_spread_over_all_units),
        TEST(a_launch_gets_its_local_memory_or_is_refused),
        TEST(sizes_come_from_the_driver),
        TEST(faults_are_named_and_leak_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
