#include "gpu/device/device.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "gpu/device/cache.h"
#include "gpu/device/cuda/cuda.h"
#include "gpu/device/program.h"

struct device *device_open(const struct device_info *info, const char *cache_path,
                           struct error *err)
{
    struct device *device = memory_new(1, sizeof *device);
    device->info = *info;
    device->cache_dir = cache_path ? cache_open(cache_path) : -1;
    device->programs = program_cache_new();
    device->opencl = opencl_launcher_new(device);
    device->root = device;
    pthread_mutex_init(&device->lock, NULL);
    device->findings = json_object();

    cl_int status = CL_SUCCESS;
    device->context = clCreateContext(NULL, 1, &info->id, NULL, NULL, &status);
    if (status == CL_SUCCESS)
        device->queue = clCreateCommandQueue(device->context, info->id, 0, &status);
    if (device_check(status, "open the device", err) == 0)
        return device;
    device_close(device);
    return NULL;
}

struct device *device_open_channel(struct device *device, struct error *err)
{
    struct device *root = device->root, *channel = memory_new(1, sizeof *channel);
    *channel = (struct device){
        .info = root->info,
        .context = root->context,
        .cache_dir = root->cache_dir,
        .programs = root->programs,
        .has_failed = root->has_failed,
        .root = root,
    };
    channel->opencl = opencl_launcher_new(channel);
    cl_int status = CL_SUCCESS;
    channel->queue = clCreateCommandQueue(channel->context, channel->info.id, 0, &status);
    if (device_check(status, "make a queue", err) == 0)
        return channel;
    device_close(channel);
    return NULL;
}

static void close_shared(struct device *root)
{
    program_cache_free(root->programs);
    json_decref(root->findings);
    if (root->context)
        clReleaseContext(root->context);
    if (root->cache_dir >= 0)
        close(root->cache_dir);
    pthread_mutex_destroy(&root->lock);
}

void device_close(struct device *device)
{
    if (!device)
        return;
    if (device->extended)
        device->extended->close(device->extended);
    device->opencl->close(device->opencl);
    if (device->queue)
        clReleaseCommandQueue(device->queue);
    if (device == device->root)
        close_shared(device);
    free(device);
}

/* The root's launcher comes first, as those of the channels work in its context. */
struct launcher *device_extended_launcher(struct device *device, struct error *err)
{
    struct device *root = device->root;
    pthread_mutex_lock(&root->lock);
    if (!root->extended)
        root->extended = cuda_launcher_new(root, err);
    if (root->extended && !device->extended)
        device->extended = cuda_launcher_new(device, err);
    struct launcher *launcher = device->extended;
    pthread_mutex_unlock(&root->lock);
    return launcher;
}

int device_check(cl_int status, const char *action, struct error *err)
{
    switch (status) {
    case CL_SUCCESS:
        return 0;
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_INVALID_BUFFER_SIZE:
        return error_set(err, ERROR_MEMORY, "%s: the device is out of memory", action);
    case CL_OUT_OF_HOST_MEMORY:
        return error_set(err, ERROR_MEMORY, "%s: the driver is out of host memory", action);
    case CL_DEVICE_NOT_AVAILABLE:
        return error_set(err, ERROR_DEVICE, "%s: the device is not available", action);
    default:
        return error_set(err, ERROR_DEVICE, "%s: OpenCL error %d", action, status);
    }
}

cl_mem device_buffer(struct device *device, size_t size, const void *data, struct error *err)
{
    static const cl_ulong2 zero;
    cl_int status = CL_SUCCESS;
    cl_mem buffer = clCreateBuffer(device->context, CL_MEM_READ_WRITE, size, NULL, &status);
    if (status == CL_SUCCESS && data)
        status =
            clEnqueueWriteBuffer(device->queue, buffer, CL_FALSE, 0, size, data, 0, NULL, NULL);
    else if (status == CL_SUCCESS)
        status = clEnqueueFillBuffer(device->queue, buffer, &zero,
                                     size % sizeof zero ? 1 : sizeof zero, 0, size, 0, NULL, NULL);
    /* Here, and only here, this status means that memory has run out. */
    if (status == CL_OUT_OF_RESOURCES)
        status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
    if (device_check(status, "allocate a buffer", err) == 0 && device_wait(device, err) == 0)
        return buffer;
    if (buffer)
        clReleaseMemObject(buffer);
    return NULL;
}

int device_wait_for(struct device *device, cl_event event, double slack, struct error *err)
{
    const double start = clock_seconds();
    cl_int state = CL_QUEUED, status = clFlush(device->queue);
    while (status == CL_SUCCESS) {
        status =
            clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, NULL);
        if (state <= CL_COMPLETE)
            break;
        /* Oversleeping costs an eighth of a short wait, and a millisecond of a long one. */
        clock_sleep(fmax(slack, fmin((clock_seconds() - start) / 8, 1e-3)));
    }
    clReleaseEvent(event);
    return device_check(status == CL_SUCCESS ? state : status, "wait for the device", err);
}

int device_wait(struct device *device, struct error *err)
{
    cl_event event = NULL;
    if (device_check(clEnqueueMarkerWithWaitList(device->queue, 0, NULL, &event),
                     "wait for the device", err) < 0)
        return -1;
    return device_wait_for(device, event, 0, err);
}
