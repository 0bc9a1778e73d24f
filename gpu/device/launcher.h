/* launcher.h: queues many short kernels at little cost to the CPU. */
#pragma once

#include "gpu/device/device.h"

/* Both start as zeros, but for the launcher's device. */
struct launcher {
    struct device *device;
    unsigned launches, buffers_made;
    cl_event last_batch;
    double last_batch_at;
};

struct kernel {
    cl_kernel handle;
    /* The bytes of the arguments last set, as far as they fit. */
    char arguments[640];
    bool has_arguments;
    unsigned buffers_made;
};

struct argument {
    const void *value;
    size_t size;
};

#define ARGUMENT(value) ((struct argument){&(value), sizeof(value)})
#define BUFFER(buffer) ((struct argument){&(buffer), sizeof(cl_mem)})

/* Takes over the program. If that is NULL, `err` is already set. */
int kernel_create(struct kernel *kernel, cl_program program, const char *name, struct error *err);
void kernel_release(struct kernel *kernel);

/* As device_buffer. Every buffer that is passed to a kernel must come from here. */
cl_mem launcher_buffer(struct launcher *launcher, size_t size, const void *data, struct error *err);

/* Queues the kernel, and sleeps while too many launches wait. */
int launcher_run(struct launcher *launcher, struct kernel *kernel, size_t groups, size_t threads,
                 const struct argument *arguments, size_t count, struct error *err);

void launcher_clear(struct launcher *launcher);
