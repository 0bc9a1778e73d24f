/* The launcher that lets launches overlap, as "programmatic dependent launches". OpenCL still
 * compiles the kernels: its binaries for NVIDIA's cards are PTX, which CUDA loads. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/device/cuda_api.h"
#include "gpu/device/launcher.h"
#include "gpu/device/program.h"

extern const char cuda_cl[];

struct cuda {
    struct launcher launcher;
    struct cuda_api api;
    void *context, *batch_ends[2];
    unsigned launches;
    int local_memory; /* the most that a group may have */
};

struct cuda_kernel {
    void *module, *function;
    size_t groups; /* of the last launch, which `padding` is for; 0 before the first */
    int padding;
};

/* A thread has one context at a time. If this fails, so does the call that follows. */
static struct cuda *enter(struct launcher *launcher)
{
    struct cuda *self = (struct cuda *)launcher;
    self->api.cuCtxSetCurrent(self->context);
    return self;
}

static int check(const struct cuda *self, int status, const char *action, struct error *err)
{
    if (status == 0)
        return 0;
    if (status == CU_ERROR_OUT_OF_MEMORY)
        return error_set(err, ERROR_MEMORY, "%s: the device is out of memory", action);
    const char *text = NULL;
    self->api.cuGetErrorString(status, &text);
    return error_set(err, ERROR_DEVICE, "%s: CUDA error %d, %s", action, status,
                     text ? text : "which has no name");
}

static int cuda_finish(struct launcher *launcher, struct error *err)
{
    const struct cuda *self = enter(launcher);
    return check(self, self->api.cuCtxSynchronize(), "wait for the device", err);
}

static void cuda_release(struct launcher *launcher, struct buffer *buffer)
{
    if (!buffer)
        return;
    const struct cuda *self = enter(launcher);
    self->api.cuCtxSynchronize();
    self->api.cuMemFree_v2(buffer);
}

static struct buffer *cuda_allocate(struct launcher *launcher, size_t size, const void *data,
                                    struct error *err)
{
    const struct cuda *self = enter(launcher);
    void *buffer = NULL;
    if (check(self, self->api.cuMemAlloc_v2(&buffer, size), "allocate a buffer", err) < 0)
        return NULL;
    const int status = data ? self->api.cuMemcpyHtoD_v2(buffer, data, size)
                            : self->api.cuMemsetD8_v2(buffer, 0, size);
    if (check(self, status, "fill a buffer", err) == 0)
        return buffer;
    cuda_release(launcher, buffer);
    return NULL;
}

static int cuda_copy(struct launcher *launcher, struct buffer *out, struct buffer *in, size_t size,
                     struct error *err)
{
    const struct cuda *self = enter(launcher);
    return check(self, self->api.cuMemcpyDtoD_v2(out, in, size), "copy a buffer", err);
}

static int cuda_read(struct launcher *launcher, void *out, struct buffer *in, size_t size,
                     struct error *err)
{
    const struct cuda *self = (struct cuda *)launcher;
    if (cuda_finish(launcher, err) < 0)
        return -1;
    return check(self, self->api.cuMemcpyDtoH_v2(out, in, size), "read from the device", err);
}

static int cuda_write(struct launcher *launcher, struct buffer *out, const void *in, size_t size,
                      struct error *err)
{
    const struct cuda *self = (struct cuda *)launcher;
    if (cuda_finish(launcher, err) < 0)
        return -1;
    return check(self, self->api.cuMemcpyHtoD_v2(out, in, size), "write to the device", err);
}

static void cuda_discard(struct launcher *launcher, struct kernel *kernel)
{
    const struct cuda_kernel *loaded = (struct cuda_kernel *)kernel;
    const struct cuda *self = enter(launcher);
    if (loaded->groups)
        self->api.cuCtxSynchronize();
    if (loaded->module)
        self->api.cuModuleUnload(loaded->module);
    free(kernel);
}

static struct kernel *cuda_build(struct launcher *launcher, const char *source, const char *name,
                                 unsigned registers, struct error *err)
{
    cl_program program =
        program_build(launcher->device, (const char *const[]){cuda_cl, source, NULL}, "-w", err);
    if (!program)
        return NULL;
    const struct iovec ptx = program_binary(program);
    clReleaseProgram(program);

    const struct cuda *self = enter(launcher);
    struct cuda_kernel *kernel = memory_new(1, sizeof *kernel);
    void *limit = (void *)(uintptr_t)registers; /* NOLINT(performance-no-int-to-ptr) */
    int status = self->api.cuModuleLoadDataEx(&kernel->module, ptx.iov_base, 1,
                                              (int[]){CU_JIT_MAX_REGISTERS}, &limit);
    free(ptx.iov_base);
    if (status == 0)
        status = self->api.cuModuleGetFunction(&kernel->function, kernel->module, name);
    if (check(self, status, "load a kernel", err) == 0)
        return (struct kernel *)kernel;
    cuda_discard(launcher, (struct kernel *)kernel);
    return NULL;
}

/* A launch that overlaps fills the first multiprocessors to fall idle. If it has too few groups to
 * fill all, some would then have twice their share and others none. So each group claims enough
 * local memory that no more than a fair share fits. */
static int find_padding(const struct cuda *self, struct cuda_kernel *kernel,
                        const struct launch *launch)
{
    const int share = (int)((launch->groups - 1) / self->launcher.device->info.compute_units + 1);
    int fit = 0, used = 0;
    int status = self->api.cuOccupancyMaxActiveBlocksPerMultiprocessor(&fit, kernel->function,
                                                                       (int)launch->threads, 0);
    kernel->groups = launch->groups;
    kernel->padding = 0;
    if (status != 0 || fit <= share)
        return status;
    status =
        self->api.cuFuncGetAttribute(&used, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel->function);
    kernel->padding = self->local_memory / (share + 1) - used;
    return status != 0
               ? status
               : self->api.cuFuncSetAttribute(kernel->function,
                                              CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                              kernel->padding);
}

static int cuda_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    struct cuda *self = enter(launcher);
    struct cuda_kernel *kernel = (struct cuda_kernel *)launch->kernel;
    if (kernel->groups != launch->groups &&
        check(self, find_padding(self, kernel, launch), "lay out a launch", err) < 0)
        return -1;
    void *arguments[MAX_ARGUMENTS];
    for (size_t i = 0; i < launch->count; i++)
        arguments[i] = (void *)launch->arguments[i].value;
    struct cu_launch_attribute overlap = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                          {1}};
    const struct cu_launch_config config = {.grid = {(unsigned)launch->groups, 1, 1},
                                            .block = {(unsigned)launch->threads, 1, 1},
                                            .shared_bytes = (unsigned)kernel->padding,
                                            .attributes = &overlap,
                                            .attribute_count = launch->overlaps};
    int status = self->api.cuLaunchKernelEx(&config, kernel->function, arguments, NULL);
    if (status == 0 && ++self->launches % LAUNCH_BATCH == 0) {
        const unsigned batch = self->launches / LAUNCH_BATCH % 2;
        status = self->api.cuEventRecord(self->batch_ends[batch], NULL);
        if (status == 0)
            status = self->api.cuEventSynchronize(self->batch_ends[!batch]);
    }
    return check(self, status, "launch a kernel", err);
}

static void cuda_close(struct launcher *launcher)
{
    struct cuda *self = (struct cuda *)launcher;
    if (self->context)
        self->api.cuCtxDestroy_v2(self->context);
    free(self);
}

/* The two drivers number their cards differently. */
static int find_card(const struct cuda *self, int *card, struct error *err)
{
    const char *wanted = self->launcher.device->info.uuid;
    for (int ordinal = 0; self->api.cuDeviceGet(card, ordinal) == 0; ordinal++) {
        unsigned char bytes[UUID_BYTES];
        char uuid[UUID_TEXT];
        if (check(self, self->api.cuDeviceGetUuid_v2(bytes, *card), "identify a card", err) < 0)
            return -1;
        uuid_spell(uuid, bytes);
        if (strcmp(uuid, wanted) == 0)
            return 0;
    }
    return error_set(err, ERROR_DEVICE, "CUDA shows no card with the UUID '%s'", wanted);
}

static int open_context(struct cuda *self, struct error *err)
{
    int card = 0;
    if (cuda_api_load(&self->api, err) < 0 ||
        check(self, self->api.cuInit(0), "start CUDA", err) < 0 || find_card(self, &card, err) < 0)
        return -1;
    int status = self->api.cuCtxCreate_v2(&self->context, CU_CTX_SCHED_BLOCKING_SYNC, card);
    if (status == 0)
        status = self->api.cuDeviceGetAttribute(
            &self->local_memory, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, card);
    for (size_t i = 0; i < COUNT_OF(self->batch_ends) && status == 0; i++)
        status = self->api.cuEventCreate(&self->batch_ends[i],
                                         CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    return check(self, status, "open the device in CUDA", err);
}

struct launcher *cuda_launcher_new(struct device *device, struct error *err)
{
    struct cuda *self = memory_new(1, sizeof *self);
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
        .close = cuda_close,
    };
    if (open_context(self, err) == 0)
        return &self->launcher;
    err->kind = ERROR_DEVICE; /* a card with no room for this context may have room for the work */
    cuda_close(&self->launcher);
    return NULL;
}
