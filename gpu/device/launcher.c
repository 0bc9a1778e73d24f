#include "gpu/device/launcher.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"

/* Drivers spin once their own queue is full, so we sleep before it is: at two batches. */
enum { BATCH = 256 };

/* More than this from one batch to the next may have been idle time, and not work. */
static const double MAX_BATCH_SECONDS = BATCH * 50e-6;

int kernel_create(struct kernel *kernel, cl_program program, const char *name, struct error *err)
{
    if (!program)
        return -1;
    cl_int status = CL_SUCCESS;
    kernel->handle = clCreateKernel(program, name, &status);
    clReleaseProgram(program);
    return device_check(status, "create a kernel", err);
}

void kernel_release(struct kernel *kernel)
{
    if (kernel->handle)
        clReleaseKernel(kernel->handle);
}

cl_mem launcher_buffer(struct launcher *launcher, size_t size, const void *data, struct error *err)
{
    launcher->buffers_made++;
    return device_buffer(launcher->device, size, data, err);
}

/* Sets only those that have changed. A new buffer may have the handle of a released one, so after
 * any allocation all are set. */
static cl_int set_arguments(const struct launcher *launcher, struct kernel *kernel,
                            const struct argument *arguments, size_t count)
{
    const bool known = kernel->has_arguments && kernel->buffers_made == launcher->buffers_made;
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
    kernel->buffers_made = launcher->buffers_made;
    return status;
}

/* Waits for the batch before this one. With a whole batch behind it, half of that can be overslept.
 */
static int end_batch(struct launcher *launcher, cl_event batch, struct error *err)
{
    cl_event before = launcher->last_batch;
    const double now = clock_seconds();
    const double slack = fmin(now - launcher->last_batch_at, MAX_BATCH_SECONDS) / 2;
    launcher->last_batch = batch;
    launcher->last_batch_at = now;
    return before ? device_wait_for(launcher->device, before, slack, err) : 0;
}

int launcher_run(struct launcher *launcher, struct kernel *kernel, size_t groups, size_t threads,
                 const struct argument *arguments, size_t count, struct error *err)
{
    cl_event batch = NULL;
    const size_t all = groups * threads;
    cl_int status = set_arguments(launcher, kernel, arguments, count);
    if (status == CL_SUCCESS)
        status =
            clEnqueueNDRangeKernel(launcher->device->queue, kernel->handle, 1, NULL, &all, &threads,
                                   0, NULL, ++launcher->launches % BATCH ? NULL : &batch);
    if (device_check(status, "launch a kernel", err) < 0)
        return -1;
    return batch ? end_batch(launcher, batch, err) : 0;
}

void launcher_clear(struct launcher *launcher)
{
    if (launcher->last_batch)
        clReleaseEvent(launcher->last_batch);
}
