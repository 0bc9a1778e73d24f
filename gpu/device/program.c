#include "gpu/device/program.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/device/claims.h"

enum { KEPT_PROGRAMS = 128 };

struct kept_program {
    struct cache_key key;
    cl_program program;
};

struct program_cache {
    struct claims builds;
    pthread_mutex_t lock;
    struct kept_program kept[KEPT_PROGRAMS]; /* the most recently used first */
};

struct program_cache *program_cache_new(void)
{
    struct program_cache *cache = memory_new(1, sizeof *cache);
    claims_init(&cache->builds);
    pthread_mutex_init(&cache->lock, NULL);
    return cache;
}

void program_cache_free(struct program_cache *cache)
{
    for (size_t i = 0; i < KEPT_PROGRAMS && cache->kept[i].program; i++)
        clReleaseProgram(cache->kept[i].program);
    pthread_mutex_destroy(&cache->lock);
    claims_destroy(&cache->builds);
    free(cache);
}

/* Moves the key's program to the front, or puts `built` there if it has none.
 * Returns a new reference to that program, or NULL. */
static cl_program use(struct program_cache *cache, const struct cache_key *key, cl_program built)
{
    pthread_mutex_lock(&cache->lock);
    size_t at = 0;
    while (at < KEPT_PROGRAMS - 1 && strcmp(cache->kept[at].key.name, key->name) != 0)
        at++;
    cl_program program =
        strcmp(cache->kept[at].key.name, key->name) ? NULL : cache->kept[at].program;
    if (built) {
        if (cache->kept[at].program)
            clReleaseProgram(cache->kept[at].program);
        program = built;
    }
    if (program) {
        memmove(cache->kept + 1, cache->kept, at * sizeof *cache->kept);
        cache->kept[0] = (struct kept_program){*key, program};
        clRetainProgram(program);
    }
    pthread_mutex_unlock(&cache->lock);
    return program;
}

static cl_program load_binary(struct device *device, const struct cache_key *key,
                              const char *options)
{
    struct record record;
    if (!cache_load(device, key, &record))
        return NULL;
    const unsigned char *binary = (const unsigned char *)record.body;
    cl_program program = clCreateProgramWithBinary(device->context, 1, &device->info.id,
                                                   &record.body_size, &binary, NULL, NULL);
    record_free(&record);
    if (program &&
        clBuildProgram(program, 1, &device->info.id, options, NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

struct iovec program_binary(cl_program program)
{
    struct iovec binary = {0};
    clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof binary.iov_len, &binary.iov_len,
                     NULL);
    binary.iov_base = memory_new(binary.iov_len + 1, 1);
    if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary.iov_base,
                         (void *)&binary.iov_base, NULL) != CL_SUCCESS)
        binary.iov_len = 0;
    return binary;
}

static void save_binary(struct device *device, const struct cache_key *key, cl_program program)
{
    const struct iovec binary = program_binary(program);
    json_t *fields = json_pack("{ss}", "device", device->info.name);
    if (binary.iov_len)
        cache_save(device, key, fields, &binary);
    json_decref(fields);
    free(binary.iov_base);
}

static char *build_log(struct device *device, cl_program program)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device->info.id, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *text = memory_new(size + 1, 1);
    clGetProgramBuildInfo(program, device->info.id, CL_PROGRAM_BUILD_LOG, size, text, NULL);
    return text;
}

static cl_program compile(struct device *device, const char *const *sources, const char *options,
                          struct error *err)
{
    cl_uint count = 0;
    while (sources[count])
        count++;
    cl_int status = CL_SUCCESS;
    cl_program program =
        clCreateProgramWithSource(device->context, count, (const char **)sources, NULL, &status);
    if (device_check(status, "load a kernel's source", err) < 0)
        return NULL;

    status = clBuildProgram(program, 1, &device->info.id, options, NULL, NULL);
    if (status == CL_SUCCESS)
        return program;
    char *log = build_log(device, program);
    error_set(err, ERROR_DEVICE, "driver %s cannot build a kernel (OpenCL error %d): %s",
              device->info.driver, status, log);
    free(log);
    clReleaseProgram(program);
    return NULL;
}

struct program_options program_options(const struct device_info *info, unsigned registers)
{
    struct program_options options = {""};
    FILE *out = fmemopen(options.text, sizeof options.text, "w");
    fputs("-w", out);
    if (info->has_scoped_atomics)
        fputs(" -cl-std=CL2.0 -cl-uniform-work-group-size -DSCOPED_ATOMICS=1", out);
    if (registers && info->family->vendor == VENDOR_NVIDIA)
        fprintf(out, " -cl-nv-maxrregcount=%u", registers);
    /* Intel's compiler has just two limits. The larger halves the threads of a compute unit. */
    if (registers > 128 && info->family->vendor == VENDOR_INTEL)
        fputs(" -cl-intel-256-GRF-per-thread", out);
    fclose(out);
    return options;
}

static cl_program find_or_build(struct device *device, const struct cache_key *key,
                                const char *const *sources, const char *options, struct error *err)
{
    cl_program program = use(device->programs, key, NULL);
    if (program)
        return program;

    program = load_binary(device, key, options);
    if (!program) {
        program = compile(device, sources, options, err);
        /* PoCL keeps a cache of its own, and would compile everything again to give a binary. */
        if (program && device->info.is_gpu)
            save_binary(device, key, program);
    }
    return program ? use(device->programs, key, program) : NULL;
}

cl_program program_build(struct device *device, const char *const *sources, const char *options,
                         struct error *err)
{
    struct claim claim = {cache_key(device, sources, options)};
    claims_take(&device->programs->builds, &claim);
    cl_program program = find_or_build(device, &claim.key, sources, options, err);
    claims_drop(&device->programs->builds, &claim);
    return program;
}
