/* api.h: what is used of NVIDIA's driver library, as of CUDA 12.0.
 * It is declared here so that owld builds without the toolkit and runs without the library. */
#pragma once

#include <stddef.h>

#include "base/error.h"

enum {
    CU_ERROR_OUT_OF_MEMORY = 2,
    CU_CTX_SCHED_BLOCKING_SYNC = 4,
    CU_STREAM_NON_BLOCKING = 1,
    CU_STREAM_CAPTURE_MODE_THREAD_LOCAL = 1,
    CU_EVENT_BLOCKING_SYNC = 1,
    CU_EVENT_DISABLE_TIMING = 2,
    CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,
    CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    CU_JIT_MAX_REGISTERS = 0,
    CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,
};

struct cu_launch_attribute {
    int id;
    _Alignas(8) int value[16];
};

struct cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    struct cu_launch_attribute *attributes;
    unsigned attribute_count;
};

/* Each returns 0 or an error's number. Handles and device addresses are pointers here. */
#define CUDA_FUNCTIONS(F)                                                                          \
    F(cuInit, unsigned flags)                                                                      \
    F(cuGetErrorString, int status, const char **text)                                             \
    F(cuDeviceGet, int *card, int ordinal)                                                         \
    F(cuDeviceGetAttribute, int *value, int attribute, int card)                                   \
    F(cuDeviceGetUuid_v2, unsigned char *uuid, int card)                                           \
    F(cuCtxCreate_v2, void **context, unsigned flags, int card)                                    \
    F(cuCtxDestroy_v2, void *context)                                                              \
    F(cuCtxSetCurrent, void *context)                                                              \
    F(cuStreamCreate, void **stream, unsigned flags)                                               \
    F(cuStreamDestroy_v2, void *stream)                                                            \
    F(cuStreamSynchronize, void *stream)                                                           \
    F(cuMemAllocAsync, void **buffer, size_t size, void *stream)                                   \
    F(cuMemFreeAsync, void *buffer, void *stream)                                                  \
    F(cuMemsetD8Async, void *buffer, unsigned char value, size_t size, void *stream)               \
    F(cuMemcpyDtoDAsync_v2, void *out, void *in, size_t size, void *stream)                        \
    F(cuMemcpyDtoHAsync_v2, void *out, void *in, size_t size, void *stream)                        \
    F(cuMemcpyHtoDAsync_v2, void *out, const void *in, size_t size, void *stream)                  \
    F(cuModuleLoadDataEx, void **module, const void *ptx, unsigned count, int *options,            \
      void **values)                                                                               \
    F(cuModuleGetFunction, void **function, void *module, const char *name)                        \
    F(cuFuncGetAttribute, int *value, int attribute, void *function)                               \
    F(cuFuncSetAttribute, void *function, int attribute, int value)                                \
    F(cuOccupancyMaxActiveBlocksPerMultiprocessor, int *groups, void *function, int threads,       \
      size_t shared_bytes)                                                                         \
    F(cuModuleUnload, void *module)                                                                \
    F(cuLaunchKernelEx, const struct cu_launch_config *config, void *function, void **arguments,   \
      void **extra)                                                                                \
    F(cuStreamBeginCapture_v2, void *stream, int mode)                                             \
    F(cuStreamEndCapture, void *stream, void **graph)                                              \
    F(cuGraphInstantiateWithFlags, void **runnable, void *graph, unsigned long long flags)         \
    F(cuGraphDestroy, void *graph)                                                                 \
    F(cuGraphLaunch, void *runnable, void *stream)                                                 \
    F(cuGraphExecDestroy, void *runnable)                                                          \
    F(cuEventDestroy_v2, void *event)                                                              \
    F(cuEventCreate, void **event, unsigned flags)                                                 \
    F(cuEventRecord, void *event, void *stream)                                                    \
    F(cuEventSynchronize, void *event)

struct cuda_api {
#define MEMBER(name, ...) int (*name)(__VA_ARGS__); /* NOLINT(bugprone-macro-parentheses) */
    CUDA_FUNCTIONS(MEMBER)
#undef MEMBER
};

/* The library stays loaded for good, as it starts threads of its own. */
int cuda_api_load(struct cuda_api *api, struct error *err);
