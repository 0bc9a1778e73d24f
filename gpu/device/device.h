/* device.h: an open OpenCL device, owned by one thread. Other threads open channels of it. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "gpu/device/discover.h"

struct device {
    struct device_info info;
    cl_context context;
    cl_command_queue queue; /* in order */
    int cache_dir;          /* -1 if nothing is kept between runs */
    struct program_cache *programs;
    struct launcher *opencl;
    struct launcher *extended; /* NULL until it is first needed */
    bool has_failed;           /* earlier in this process, for its owner to set */

    struct device *root; /* what a channel was opened on; else the device itself */

    /* Only the root has these, under its lock. */
    pthread_mutex_t lock;
    json_t *findings;    /* the tuning made or recalled so far, by cache key */
    struct depot *depot; /* of the convoys, while there are any */
};

/* Built programs and tuning are kept under `cache_path`, which is created if need be, and may be
 * NULL, unusable, or shared with other devices and processes. */
struct device *device_open(const struct device_info *info, const char *cache_path,
                           struct error *err);

/* The same device for another thread, with queues of its own. It shares the built programs and the
 * tuning, and a buffer may pass between channels once the queue that used it is empty. Any thread
 * may call this. Close every channel before the device itself. */
struct device *device_open_channel(struct device *device, struct error *err);

void device_close(struct device *device);

/* The launcher for launches that overlap or bring their own local memory, which only a device with
 * `extended_local_memory` has. The first call must come from the device's own thread. */
struct launcher *device_extended_launcher(struct device *device, struct error *err);

/* Returns 0 for CL_SUCCESS. Any other status becomes ERROR_MEMORY or ERROR_DEVICE. */
int device_check(cl_int status, const char *action, struct error *err);

/* A buffer holding `data`, or zeros if that is NULL. It is touched before the call returns, as
 * drivers allocate lazily and would otherwise run out later. */
cl_mem device_buffer(struct device *device, size_t size, const void *data, struct error *err);

/* Wait for one event, which is released, or for all that is queued. They sleep between polls,
 * because clFinish spins on a whole core under some drivers. With other work queued behind the
 * event, the caller can afford to oversleep by `slack` seconds, which saves polls. */
int device_wait_for(struct device *device, cl_event event, double slack, struct error *err);
int device_wait(struct device *device, struct error *err);
