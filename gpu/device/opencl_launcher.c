/* The launcher for any device. Its launches never overlap. */
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/device/launcher.h"
#include "gpu/device/program.h"
#include "gpu/device/stopwatch.h"

/* More than this from one batch to the next may have been idle time, and not work. */
static const double MAX_BATCH_SECONDS = LAUNCH_BATCH * 50e-6;

/* By all launchers, as a buffer may pass between channels. */
static atomic_uint buffers_made;

struct opencl {
    struct launcher launcher;
    unsigned launches;
    cl_event last_batch;
    double last_batch_at;
    cl_command_queue side_queues[SIDE_QUEUES]; /* each NULL until its first side launch */
};

struct opencl_kernel {
    cl_kernel handle;
    /* The bytes of the arguments last set, as far as they fit. */
    char arguments[640];
    bool has_arguments;
    unsigned buffers_made;
};

static struct buffer *opencl_allocate(struct launcher *launcher, size_t size, const void *data,
                                      struct error *err)
{
    cl_mem buffer = device_buffer(launcher->device, size, data, err);
    buffers_made++;
    return (struct buffer *)buffer;
}

static void opencl_release(struct launcher *launcher, struct buffer *buffer)
{
    (void)launcher;
    if (buffer)
        clReleaseMemObject((cl_mem)buffer);
}

static int opencl_copy(struct launcher *launcher, struct buffer *out, struct buffer *in,
                       size_t size, struct error *err)
{
    return device_check(clEnqueueCopyBuffer(launcher->device->queue, (cl_mem)in, (cl_mem)out, 0, 0,
                                            size, 0, NULL, NULL),
                        "copy a buffer", err);
}

/* A blocking transfer would spin for as long as the queue takes, so the queue is drained first. */
static int opencl_read(struct launcher *launcher, void *out, struct buffer *in, size_t size,
                       struct error *err)
{
    if (device_wait(launcher->device, err) < 0)
        return -1;
    return device_check(clEnqueueReadBuffer(launcher->device->queue, (cl_mem)in, CL_TRUE, 0, size,
                                            out, 0, NULL, NULL),
                        "read from the device", err);
}

static int opencl_write(struct launcher *launcher, struct buffer *out, const void *in, size_t size,
                        struct error *err)
{
    if (device_wait(launcher->device, err) < 0)
        return -1;
    return device_check(clEnqueueWriteBuffer(launcher->device->queue, (cl_mem)out, CL_TRUE, 0, size,
                                             in, 0, NULL, NULL),
                        "write to the device", err);
}

static struct kernel *opencl_build(struct launcher *launcher, const char *source, const char *name,
                                   unsigned registers, struct error *err)
{
    const struct program_options options = program_options(&launcher->device->info, registers);
    const double began = stopwatch_seconds();
    cl_program program =
        program_build(launcher->device, (const char *const[]){source, NULL}, options.text, err);
    stopwatch_turn_back(began);
    if (!program)
        return NULL;
    cl_int status = CL_SUCCESS;
    cl_kernel handle = clCreateKernel(program, name, &status);
    clReleaseProgram(program);
    if (device_check(status, "create a kernel", err) < 0)
        return NULL;
    struct opencl_kernel *kernel = memory_new(1, sizeof *kernel);
    kernel->handle = handle;
    return (struct kernel *)kernel;
}

static void opencl_discard(struct launcher *launcher, struct kernel *kernel)
{
    (void)launcher;
    clReleaseKernel(((struct opencl_kernel *)kernel)->handle);
    free(kernel);
}

/* Sets only those that have changed. A new buffer may have the handle of a released one, so after
 * any allocation all are set. */
static cl_int set_arguments(struct opencl_kernel *kernel, const struct argument *arguments,
                            size_t count)
{
    const unsigned made = buffers_made;
    const bool known = kernel->has_arguments && kernel->buffers_made == made;
    cl_int status = CL_SUCCESS;
    for (size_t i = 0, at = 0; i < count && status == CL_SUCCESS; at += arguments[i++].size) {
        const struct argument argument = arguments[i];
        const bool fits = at + argument.size <= sizeof kernel->arguments;
        if (known && fits && memcmp(kernel->arguments + at, argument.value, argument.size) == 0)
            continue;
        if (fits)
            memcpy(kernel->arguments + at, argument.value, argument.size);
        status = clSetKernelArg(kernel->handle, (cl_uint)i, argument.size, argument.value);
    }
    kernel->has_arguments = status == CL_SUCCESS;
    kernel->buffers_made = made;
    return status;
}

/* Waits for the batch before this one. With a whole batch behind it, half of that can be overslept.
 */
static int end_batch(struct opencl *self, cl_event batch, struct error *err)
{
    cl_event before = self->last_batch;
    const double now = clock_seconds();
    const double slack = fmin(now - self->last_batch_at, MAX_BATCH_SECONDS) / 2;
    self->last_batch = batch;
    self->last_batch_at = now;
    if (!before)
        return 0;
    return device_wait_for(self->launcher.device, before, slack, err);
}

static cl_int enqueue_launch(cl_command_queue queue, const struct launch *launch, cl_event *end)
{
    struct opencl_kernel *kernel = (struct opencl_kernel *)launch->kernel;
    const size_t all = launch->groups * launch->threads;
    const cl_int status = set_arguments(kernel, launch->arguments, launch->count);
    if (status != CL_SUCCESS)
        return status;
    return clEnqueueNDRangeKernel(queue, kernel->handle, 1, NULL, &all, &launch->threads, 0, NULL,
                                  end);
}

static int opencl_launch(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    struct opencl *self = (struct opencl *)launcher;
    cl_event batch = NULL;
    const bool ends_batch = ++self->launches % LAUNCH_BATCH == 0;
    const cl_int status =
        enqueue_launch(launcher->device->queue, launch, ends_batch ? &batch : NULL);
    if (device_check(status, "launch a kernel", err) < 0)
        return -1;
    if (!batch)
        return 0;
    return end_batch(self, batch, err);
}

static int opencl_finish(struct launcher *launcher, struct error *err)
{
    return device_check(clFinish(launcher->device->queue), "wait for the device", err);
}

static cl_int enqueue_side_launch(cl_command_queue queue, const struct side_launch *side,
                                  cl_event *end)
{
    const struct transfer *in = &side->input, *out = &side->output;
    cl_int status = CL_SUCCESS;
    if (in->size)
        status = clEnqueueWriteBuffer(queue, (cl_mem)in->buffer, CL_FALSE, in->offset, in->size,
                                      in->host, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = enqueue_launch(queue, &side->launch, out->size ? NULL : end);
    if (status == CL_SUCCESS && out->size)
        status = clEnqueueReadBuffer(queue, (cl_mem)out->buffer, CL_FALSE, out->offset, out->size,
                                     out->host, 0, NULL, end);
    return status == CL_SUCCESS ? clFlush(queue) : status;
}

static struct side_event *opencl_send(struct launcher *launcher, const struct side_launch *side,
                                      struct error *err)
{
    struct opencl *self = (struct opencl *)launcher;
    const struct device *device = launcher->device;
    cl_command_queue *queue = &self->side_queues[side->queue];
    cl_int status = CL_SUCCESS;
    if (!*queue)
        *queue = clCreateCommandQueue(device->context, device->info.id, 0, &status);
    if (device_check(status, "make a queue", err) < 0)
        return NULL;

    cl_event end = NULL;
    if (device_check(enqueue_side_launch(*queue, side, &end), "launch a kernel", err) == 0)
        return (struct side_event *)end;
    clFinish(*queue); /* what was queued may still use the caller's memory */
    if (end)
        clReleaseEvent(end);
    return NULL;
}

static int opencl_collect(struct launcher *launcher, struct side_event *event, struct error *err)
{
    return device_wait_for(launcher->device, (cl_event)event, 0, err);
}

static void opencl_close(struct launcher *launcher)
{
    struct opencl *self = (struct opencl *)launcher;
    if (self->last_batch)
        clReleaseEvent(self->last_batch);
    for (size_t i = 0; i < SIDE_QUEUES; i++)
        if (self->side_queues[i])
            clReleaseCommandQueue(self->side_queues[i]);
    free(self);
}

struct launcher *opencl_launcher_new(struct device *device)
{
    struct opencl *self = memory_new(1, sizeof *self);
    self->launcher = (struct launcher){
        .device = device,
        .allocate = opencl_allocate,
        .release = opencl_release,
        .copy = opencl_copy,
        .read = opencl_read,
        .write = opencl_write,
        .build = opencl_build,
        .discard = opencl_discard,
        .launch = opencl_launch,
        .finish = opencl_finish,
        .send = opencl_send,
        .collect = opencl_collect,
        .close = opencl_close,
    };
    return &self->launcher;
}
