/* context.h: a card as CUDA has it open, with the kernels that are loaded. All channels share it.
 */
#pragma once

#include <pthread.h>

#include "gpu/device/claims.h"
#include "gpu/device/cuda/api.h"

/* A kernel stays loaded, as loading or unloading one makes every channel wait. */
struct cuda_function {
    struct cache_key key;
    void *module, *handle;
    int declared, allowed; /* the local memory that it has, and that a launch may add */
    struct cuda_function *next;
};

struct cuda_context {
    struct cuda_api api;
    void *handle;
    int local_memory; /* the most that a group may have */
    struct claims loads;
    pthread_mutex_t lock;
    struct cuda_function *functions;
};

struct cuda_context *cuda_context_open(const struct device_info *info, struct error *err);
void cuda_context_close(struct cuda_context *context);

/* The context must be the thread's current one. OpenCL compiles the source, as its binaries for
 * NVIDIA's cards are PTX, which CUDA loads. */
struct cuda_function *cuda_context_load(struct cuda_context *context, struct device *device,
                                        const char *source, const char *name, unsigned registers,
                                        struct error *err);

/* A group has more than 48 KiB only if its kernel is given leave. Returns CUDA's status. */
int cuda_context_allow(struct cuda_context *context, struct cuda_function *function, size_t memory);
