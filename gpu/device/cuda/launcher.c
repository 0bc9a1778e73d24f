/* The extended launcher, which gives a group more than 48 KiB as "dynamic shared memory", and lets
 * launches overlap as "programmatic dependent launches". OpenCL still compiles the kernels: its
 * binaries for NVIDIA's cards are PTX, which CUDA loads. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/device/cuda/cuda.h"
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
    size_t groups;       /* of the last launch; 0 before the first */
    size_t asked, given; /* its local memory */
};

/* A thread has one context at a time. If this fails, so does the call that follows. */
static struct cuda *enter(struct launcher *launcher)
{
    struct cuda *self = (struct cuda *)launcher;
    self->api.cuCtxSetCurrent(self->context);
    return self;
}

static int cuda_finish(struct launcher *launcher, struct error *err)
{
    const struct cuda *self = enter(launcher);
    return cuda_check(&self->api, self->api.cuCtxSynchronize(), "wait for the device", err);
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
    if (cuda_check(&self->api, self->api.cuMemAlloc_v2(&buffer, size), "allocate a buffer", err) <
        0)
        return NULL;
    int status = 0;
    if (data)
        status = self->api.cuMemcpyHtoD_v2(buffer, data, size);
    else
        status = self->api.cuMemsetD8_v2(buffer, 0, size);
    if (cuda_check(&self->api, status, "fill a buffer", err) == 0)
        return buffer;
    cuda_release(launcher, buffer);
    return NULL;
}

static int cuda_copy(struct launcher *launcher, struct buffer *out, struct buffer *in, size_t size,
                     struct error *err)
{
    const struct cuda *self = enter(launcher);
    return cuda_check(&self->api, self->api.cuMemcpyDtoD_v2(out, in, size), "copy a buffer", err);
}

static int cuda_read(struct launcher *launcher, void *out, struct buffer *in, size_t size,
                     struct error *err)
{
    const struct cuda *self = (struct cuda *)launcher;
    if (cuda_finish(launcher, err) < 0)
        return -1;
    return cuda_check(&self->api, self->api.cuMemcpyDtoH_v2(out, in, size), "read from the device",
                      err);
}

static int cuda_write(struct launcher *launcher, struct buffer *out, const void *in, size_t size,
                      struct error *err)
{
    const struct cuda *self = (struct cuda *)launcher;
    if (cuda_finish(launcher, err) < 0)
        return -1;
    return cuda_check(&self->api, self->api.cuMemcpyHtoD_v2(out, in, size), "write to the device",
                      err);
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
    struct device *device = launcher->device;
    const char *const sources[] = {cuda_cl, source, NULL};
    cl_program program =
        program_build(device, sources, program_options(&device->info, 0).text, err);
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
    if (cuda_check(&self->api, status, "load a kernel", err) == 0)
        return (struct kernel *)kernel;
    cuda_discard(launcher, (struct kernel *)kernel);
    return NULL;
}

/* A group has more than 48 KiB only if its kernel is given leave. */
static int give_local_memory(const struct cuda_api *api, struct cuda_kernel *kernel, size_t size)
{
    kernel->given = size;
    return api->cuFuncSetAttribute(kernel->function,
                                   CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)size);
}

/* Sets the local memory that each group is given at launch, beside what the kernel declares.
 *
 * A launch that overlaps fills the first multiprocessors to fall idle. If it has too few groups to
 * fill all, some would then have twice their share and others none. So each group claims enough
 * local memory that no more than a fair share fits. */
static int lay_out(const struct cuda *self, struct cuda_kernel *kernel, const struct launch *launch)
{
    const struct cuda_api *api = &self->api;
    int declared = 0, fit = 0;
    int status = give_local_memory(api, kernel, launch->local_memory);
    if (status == 0)
        status = api->cuFuncGetAttribute(&declared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                         kernel->function);
    if (status == 0)
        status = api->cuOccupancyMaxActiveBlocksPerMultiprocessor(
            &fit, kernel->function, (int)launch->threads, launch->local_memory);

    const int share = (int)howmany(launch->groups, self->launcher.device->info.compute_units);
    const int padded = self->local_memory / (share + 1) - declared;
    if (status == 0 && fit > share && padded > (int)launch->local_memory)
        status = give_local_memory(api, kernel, (size_t)padded);
    kernel->groups = launch->groups;
    kernel->asked = status == 0 ? launch->local_memory : SIZE_MAX;
    return status;
}

static int cuda_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    struct cuda *self = enter(launcher);
    struct cuda_kernel *kernel = (struct cuda_kernel *)launch->kernel;
    const bool is_laid_out =
        kernel->groups == launch->groups && kernel->asked == launch->local_memory;
    if (!is_laid_out &&
        cuda_check(&self->api, lay_out(self, kernel, launch), "lay out a launch", err) < 0)
        return -1;
    void *arguments[MAX_ARGUMENTS];
    for (size_t i = 0; i < launch->count; i++)
        arguments[i] = (void *)launch->arguments[i].value;
    struct cu_launch_attribute overlap = {CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
                                          {1}};
    const struct cu_launch_config config = {.grid = {(unsigned)launch->groups, 1, 1},
                                            .block = {(unsigned)launch->threads, 1, 1},
                                            .shared_bytes = (unsigned)kernel->given,
                                            .attributes = &overlap,
                                            .attribute_count = launch->overlaps};
    int status = self->api.cuLaunchKernelEx(&config, kernel->function, arguments, NULL);
    if (status == 0 && ++self->launches % LAUNCH_BATCH == 0) {
        const unsigned batch = self->launches / LAUNCH_BATCH % 2;
        status = self->api.cuEventRecord(self->batch_ends[batch], NULL);
        if (status == 0)
            status = self->api.cuEventSynchronize(self->batch_ends[!batch]);
    }
    return cuda_check(&self->api, status, "launch a kernel", err);
}

static void cuda_close(struct launcher *launcher)
{
    struct cuda *self = (struct cuda *)launcher;
    if (self->context)
        self->api.cuCtxDestroy_v2(self->context);
    free(self);
}

static int open_context(struct cuda *self, struct error *err)
{
    int card = 0;
    if (cuda_find_card(&self->api, &self->launcher.device->info, &card, err) < 0)
        return -1;
    int status = self->api.cuCtxCreate_v2(&self->context, CU_CTX_SCHED_BLOCKING_SYNC, card);
    if (status == 0)
        status = self->api.cuDeviceGetAttribute(
            &self->local_memory, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, card);
    for (size_t i = 0; i < COUNT_OF(self->batch_ends) && status == 0; i++)
        status = self->api.cuEventCreate(&self->batch_ends[i],
                                         CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING);
    return cuda_check(&self->api, status, "open the device in CUDA", err);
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
