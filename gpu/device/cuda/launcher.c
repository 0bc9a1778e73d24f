/* The extended launcher, which gives a group more than 48 KiB as "dynamic shared memory", lets
 * launches overlap as "programmatic dependent launches", and records them as "graphs".
 * Each launcher is one stream, and does nothing that would make another wait. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/device/cuda/context.h"
#include "gpu/device/cuda/cuda.h"
#include "gpu/device/stopwatch.h"

struct cuda {
    struct launcher launcher;
    struct cuda_context *context;
    const struct cuda_api *api;
    void *stream, *batch_ends[2];
    unsigned launches, batches;
    bool is_recording;
};

struct cuda_kernel {
    struct cuda_function *function;
    size_t threads, asked; /* of the last launch: a group's size and local memory */
    int fit;               /* such groups on a multiprocessor */
};

/* A thread has one context at a time. If this fails, so does the call that follows. */
static struct cuda *enter(struct launcher *launcher)
{
    struct cuda *self = (struct cuda *)launcher;
    self->api->cuCtxSetCurrent(self->context->handle);
    return self;
}

/* Waits for what has just been queued with that status. */
static int complete(const struct cuda *self, int status, const char *action, struct error *err)
{
    if (status == 0)
        status = self->api->cuStreamSynchronize(self->stream);
    return cuda_check(self->api, status, action, err);
}

static int cuda_finish(struct launcher *launcher, struct error *err)
{
    return complete(enter(launcher), 0, "wait for the device", err);
}

/* The driver's pool gives free memory back at a wait. */
static void cuda_release(struct launcher *launcher, struct buffer *buffer)
{
    if (!buffer)
        return;
    const struct cuda *self = enter(launcher);
    self->api->cuMemFreeAsync(buffer, self->stream);
    self->api->cuStreamSynchronize(self->stream);
}

static struct buffer *cuda_allocate(struct launcher *launcher, size_t size, const void *data,
                                    struct error *err)
{
    const struct cuda *self = enter(launcher);
    void *buffer = NULL;
    int status = self->api->cuMemAllocAsync(&buffer, size, self->stream);
    if (cuda_check(self->api, status, "allocate a buffer", err) < 0)
        return NULL;
    if (data)
        status = self->api->cuMemcpyHtoDAsync_v2(buffer, data, size, self->stream);
    else
        status = self->api->cuMemsetD8Async(buffer, 0, size, self->stream);
    if (complete(self, status, "fill a buffer", err) == 0)
        return buffer;
    cuda_release(launcher, buffer);
    return NULL;
}

static int cuda_copy(struct launcher *launcher, struct buffer *out, struct buffer *in, size_t size,
                     struct error *err)
{
    const struct cuda *self = enter(launcher);
    return cuda_check(self->api, self->api->cuMemcpyDtoDAsync_v2(out, in, size, self->stream),
                      "copy a buffer", err);
}

static int cuda_read(struct launcher *launcher, void *out, struct buffer *in, size_t size,
                     struct error *err)
{
    const struct cuda *self = (struct cuda *)launcher;
    if (cuda_finish(launcher, err) < 0)
        return -1;
    return complete(self, self->api->cuMemcpyDtoHAsync_v2(out, in, size, self->stream),
                    "read from the device", err);
}

static int cuda_write(struct launcher *launcher, struct buffer *out, const void *in, size_t size,
                      struct error *err)
{
    const struct cuda *self = (struct cuda *)launcher;
    if (cuda_finish(launcher, err) < 0)
        return -1;
    return complete(self, self->api->cuMemcpyHtoDAsync_v2(out, in, size, self->stream),
                    "write to the device", err);
}

static void cuda_discard(struct launcher *launcher, struct kernel *kernel)
{
    (void)launcher;
    free(kernel);
}

static struct kernel *cuda_build(struct launcher *launcher, const char *source, const char *name,
                                 unsigned registers, struct error *err)
{
    const struct cuda *self = enter(launcher);
    const double began = stopwatch_seconds();
    struct cuda_function *function =
        cuda_context_load(self->context, launcher->device, source, name, registers, err);
    stopwatch_turn_back(began);
    if (!function)
        return NULL;
    struct cuda_kernel *kernel = memory_new(1, sizeof *kernel);
    kernel->function = function;
    return (struct kernel *)kernel;
}

static int count_fit(const struct cuda *self, struct cuda_kernel *kernel,
                     const struct launch *launch)
{
    if (kernel->threads == launch->threads && kernel->asked == launch->local_memory)
        return 0;
    int status = cuda_context_allow(self->context, kernel->function, launch->local_memory);
    if (status == 0)
        status = self->api->cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &kernel->fit, kernel->function->handle, (int)launch->threads, launch->local_memory);
    kernel->threads = status == 0 ? launch->threads : 0;
    kernel->asked = launch->local_memory;
    return status;
}

/* The local memory that each group is given at launch, beside what the kernel declares.
 *
 * A launch that overlaps fills the first multiprocessors to fall idle. If it has too few groups to
 * fill all, some would then have twice their share and others none. So each group claims enough
 * local memory that no more than a fair share fits. */
static size_t launch_memory(const struct cuda *self, const struct cuda_kernel *kernel,
                            const struct launch *launch)
{
    const struct device *device = self->launcher.device;
    const int share = (int)howmany(launch->groups, device->info.compute_units);
    const int padded = self->context->local_memory / (share + 1) - kernel->function->declared;
    if (kernel->fit > share && padded > (int)launch->local_memory)
        return (size_t)padded;
    return launch->local_memory;
}

/* Sleeps until the batch before this one has ended. */
static int end_batch(struct cuda *self)
{
    const unsigned batch = ++self->batches % 2;
    const int status = self->api->cuEventRecord(self->batch_ends[batch], self->stream);
    if (status != 0)
        return status;
    return self->api->cuEventSynchronize(self->batch_ends[!batch]);
}

static int cuda_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    struct cuda *self = enter(launcher);
    struct cuda_kernel *kernel = (struct cuda_kernel *)launch->kernel;
    int status = count_fit(self, kernel, launch);
    const size_t memory = launch_memory(self, kernel, launch);
    if (status == 0)
        status = cuda_context_allow(self->context, kernel->function, memory);
    if (cuda_check(self->api, status, "lay out a launch", err) < 0)
        return -1;

    void *arguments[MAX_ARGUMENTS];
    for (size_t i = 0; i < launch->count; i++)
        arguments[i] = (void *)launch->arguments[i].value;
    struct cu_launch_attribute overlap = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                          {1}};
    const struct cu_launch_config config = {.grid = {(unsigned)launch->groups, 1, 1},
                                            .block = {(unsigned)launch->threads, 1, 1},
                                            .shared_bytes = (unsigned)memory,
                                            .stream = self->stream,
                                            .attributes = &overlap,
                                            .attribute_count = launch->overlaps};
    status = self->api->cuLaunchKernelEx(&config, kernel->function->handle, arguments, NULL);
    if (status == 0 && !self->is_recording && ++self->launches % LAUNCH_BATCH == 0)
        status = end_batch(self);
    return cuda_check(self->api, status, "launch a kernel", err);
}

static int cuda_record(struct launcher *launcher, struct error *err)
{
    struct cuda *self = enter(launcher);
    const int status =
        self->api->cuStreamBeginCapture_v2(self->stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    self->is_recording = status == 0;
    return cuda_check(self->api, status, "record launches", err);
}

static struct recording *cuda_end_recording(struct launcher *launcher, struct error *err)
{
    struct cuda *self = enter(launcher);
    self->is_recording = false;
    void *graph = NULL, *runnable = NULL;
    int status = self->api->cuStreamEndCapture(self->stream, &graph);
    if (status == 0) {
        status = self->api->cuGraphInstantiateWithFlags(&runnable, graph, 0);
        self->api->cuGraphDestroy(graph);
    }
    return cuda_check(self->api, status, "record launches", err) < 0 ? NULL : runnable;
}

static int cuda_replay(struct launcher *launcher, struct recording *recording, unsigned times,
                       struct error *err)
{
    struct cuda *self = enter(launcher);
    int status = 0;
    for (unsigned i = 0; i < times && status == 0; i++)
        status = self->api->cuGraphLaunch(recording, self->stream);
    if (status == 0)
        status = end_batch(self);
    return cuda_check(self->api, status, "replay launches", err);
}

static void cuda_forget(struct launcher *launcher, struct recording *recording)
{
    enter(launcher)->api->cuGraphExecDestroy(recording);
}

static void cuda_close(struct launcher *launcher)
{
    struct cuda *self = enter(launcher);
    for (size_t i = 0; i < COUNT_OF(self->batch_ends) && self->batch_ends[i]; i++)
        self->api->cuEventDestroy_v2(self->batch_ends[i]);
    if (self->stream)
        self->api->cuStreamDestroy_v2(self->stream);
    if (launcher->device == launcher->device->root)
        cuda_context_close(self->context);
    free(self);
}

static int open_stream(struct launcher *launcher, struct error *err)
{
    struct cuda *self = enter(launcher);
    int status = self->api->cuStreamCreate(&self->stream, CU_STREAM_NON_BLOCKING);
    for (size_t i = 0; i < COUNT_OF(self->batch_ends) && status == 0; i++)
        status = self->api->cuEventCreate(&self->batch_ends[i],
                                          CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    return cuda_check(self->api, status, "open the device in CUDA", err);
}

static struct launcher *open_launcher(struct device *device, struct error *err)
{
    struct cuda_context *context = NULL;
    if (device == device->root)
        context = cuda_context_open(&device->info, err);
    else
        context = ((struct cuda *)device->root->extended)->context;
    if (!context)
        return NULL;

    struct cuda *self = memory_new(1, sizeof *self);
    self->context = context;
    self->api = &context->api;
    self->launcher = (struct launcher){
        .device = device,
        .allocate = cuda_allocate,
        .release = cuda_release,
        .copy = cuda_copy,
        .read = cuda_read,
        .write = cuda_write,
        .build = cuda_build,
        .discard = cuda_discard,
        .launch = cuda_launch,
        .finish = cuda_finish,
        .record = cuda_record,
        .end_recording = cuda_end_recording,
        .replay = cuda_replay,
        .forget = cuda_forget,
        .close = cuda_close,
    };
    if (open_stream(&self->launcher, err) == 0)
        return &self->launcher;
    cuda_close(&self->launcher);
    return NULL;
}

struct launcher *cuda_launcher_new(struct device *device, struct error *err)
{
    struct launcher *launcher = open_launcher(device, err);
    /* A card with no room for this context may have room for the work. */
    if (!launcher)
        err->kind = ERROR_DEVICE;
    return launcher;
}
