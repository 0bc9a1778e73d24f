#include "gpu/device/cuda/context.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/device/cuda/cuda.h"
#include "gpu/device/program.h"

extern const char cuda_cl[];

static int create(struct cuda_context *context, const struct device_info *info, struct error *err)
{
    const struct cuda_api *api = &context->api;
    int card = 0;
    if (cuda_find_card(&context->api, info, &card, err) < 0)
        return -1;
    int status = api->cuCtxCreate_v2(&context->handle, CU_CTX_SCHED_BLOCKING_SYNC, card);
    if (status == 0)
        status = api->cuDeviceGetAttribute(
            &context->local_memory, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, card);
    return cuda_check(api, status, "open the device in CUDA", err);
}

struct cuda_context *cuda_context_open(const struct device_info *info, struct error *err)
{
    struct cuda_context *context = memory_new(1, sizeof *context);
    claims_init(&context->loads);
    pthread_mutex_init(&context->lock, NULL);
    if (create(context, info, err) == 0)
        return context;
    cuda_context_close(context);
    return NULL;
}

static void unload(const struct cuda_context *context, struct cuda_function *function)
{
    if (function->module)
        context->api.cuModuleUnload(function->module);
    free(function);
}

void cuda_context_close(struct cuda_context *context)
{
    while (context->functions) {
        struct cuda_function *function = context->functions;
        context->functions = function->next;
        unload(context, function);
    }
    if (context->handle)
        context->api.cuCtxDestroy_v2(context->handle);
    pthread_mutex_destroy(&context->lock);
    claims_destroy(&context->loads);
    free(context);
}

static struct cuda_function *find(struct cuda_context *context, const struct cache_key *key)
{
    pthread_mutex_lock(&context->lock);
    struct cuda_function *function = context->functions;
    while (function && strcmp(function->key.name, key->name) != 0)
        function = function->next;
    pthread_mutex_unlock(&context->lock);
    return function;
}

static int load_ptx(const struct cuda_api *api, struct cuda_function *function, const void *ptx,
                    const char *name, unsigned registers)
{
    void *limit = (void *)(uintptr_t)registers; /* NOLINT(performance-no-int-to-ptr) */
    int status =
        api->cuModuleLoadDataEx(&function->module, ptx, 1, (int[]){CU_JIT_MAX_REGISTERS}, &limit);
    if (status == 0)
        status = api->cuModuleGetFunction(&function->handle, function->module, name);
    if (status == 0)
        status = api->cuFuncGetAttribute(&function->declared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
                                         function->handle);
    return status;
}

static struct cuda_function *load(struct cuda_context *context, struct device *device,
                                  const char *const *sources, const char *name, unsigned registers,
                                  const struct cache_key *key, struct error *err)
{
    cl_program program =
        program_build(device, sources, program_options(&device->info, 0).text, err);
    if (!program)
        return NULL;
    const struct iovec ptx = program_binary(program);
    clReleaseProgram(program);

    struct cuda_function *function = memory_new(1, sizeof *function);
    function->key = *key;
    const int status = load_ptx(&context->api, function, ptx.iov_base, name, registers);
    free(ptx.iov_base);
    if (cuda_check(&context->api, status, "load a kernel", err) < 0) {
        unload(context, function);
        return NULL;
    }
    pthread_mutex_lock(&context->lock);
    function->next = context->functions;
    context->functions = function;
    pthread_mutex_unlock(&context->lock);
    return function;
}

struct cuda_function *cuda_context_load(struct cuda_context *context, struct device *device,
                                        const char *source, const char *name, unsigned registers,
                                        struct error *err)
{
    const char *const sources[] = {cuda_cl, source, NULL};
    char *variant = memory_printf("%s in %u registers", name, registers);
    struct claim claim = {cache_key(device, sources, variant)};
    free(variant);
    claims_take(&context->loads, &claim);
    struct cuda_function *function = find(context, &claim.key);
    if (!function)
        function = load(context, device, sources, name, registers, &claim.key, err);
    claims_drop(&context->loads, &claim);
    return function;
}

int cuda_context_allow(struct cuda_context *context, struct cuda_function *function, size_t memory)
{
    int status = 0;
    pthread_mutex_lock(&context->lock);
    if (memory > (size_t)function->allowed) {
        status = context->api.cuFuncSetAttribute(
            function->handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, (int)memory);
        if (status == 0)
            function->allowed = (int)memory;
    }
    pthread_mutex_unlock(&context->lock);
    return status;
}
