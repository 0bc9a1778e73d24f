#include "tests/flips/flipper.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "gpu/device/launcher.h"

#define OPERATION_SECONDS 1e-5

struct live_buffer {
    struct launcher *launcher;
    struct buffer *buffer;
    size_t size;
};

struct kept_kernel {
    struct launcher *launcher;
    char *recipe;
    struct kernel *kernel;
    struct kept_kernel *next;
};

static struct launcher real_opencl, real_extended;

static struct live_buffer *buffers;
static size_t buffer_count;

static struct kept_kernel *kernels;
static pthread_mutex_t building = PTHREAD_MUTEX_INITIALIZER;

static atomic_bool is_counting;
static _Atomic uint64_t operations;
static uint64_t flip_at;
static char description[128];

static const struct launcher *real(const struct launcher *launcher)
{
    return launcher == launcher->device->opencl ? &real_opencl : &real_extended;
}

double __real_clock_seconds(void);
double __wrap_clock_seconds(void)
{
    if (!is_counting)
        return __real_clock_seconds();
    return 1 + OPERATION_SECONDS * (double)operations;
}

static struct live_buffer *find_buffer(const struct buffer *buffer)
{
    for (size_t i = 0; i < buffer_count; i++)
        if (buffers[i].buffer == buffer)
            return &buffers[i];
    return NULL;
}

static const struct live_buffer *choose_buffer(const struct argument *arguments, size_t count)
{
    const struct live_buffer *used[MAX_ARGUMENTS];
    size_t used_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].size != sizeof(void *))
            continue;
        struct buffer *buffer = NULL;
        memcpy((void *)&buffer, arguments[i].value, sizeof(void *));
        if (find_buffer(buffer))
            used[used_count++] = find_buffer(buffer);
    }
    if (used_count > 0 && lrand48() % 2)
        return used[(size_t)lrand48() % used_count];
    return &buffers[(size_t)lrand48() % buffer_count];
}

static int flip(const struct live_buffer *live, struct error *err)
{
    struct launcher *launcher = live->launcher;
    const size_t byte = (size_t)lrand48() % live->size;
    const int bit = (int)(lrand48() % 8);
    snprintf(description, sizeof description,
             "bit %d of byte %zu of %zu, in buffer %td of %zu, before operation %" PRIu64, bit,
             byte, live->size, live - buffers, buffer_count, flip_at);

    unsigned char *bytes = memory_new(byte + 1, 1);
    int rc = real(launcher)->read(launcher, bytes, live->buffer, byte + 1, err);
    bytes[byte] ^= 1U << bit;
    if (rc == 0)
        rc = real(launcher)->write(launcher, live->buffer, bytes, byte + 1, err);
    free(bytes);
    return rc;
}

static int count_operation(const struct argument *arguments, size_t count, struct error *err)
{
    if (!is_counting || ++operations != flip_at)
        return 0;
    return flip(choose_buffer(arguments, count), err);
}

static struct buffer *allocate_noted(struct launcher *launcher, size_t size, const void *data,
                                     struct error *err)
{
    struct buffer *buffer = real(launcher)->allocate(launcher, size, data, err);
    if (buffer) {
        buffers = memory_resize(buffers, buffer_count + 1, sizeof *buffers);
        buffers[buffer_count++] = (struct live_buffer){launcher, buffer, size};
    }
    return buffer;
}

static void release_noted(struct launcher *launcher, struct buffer *buffer)
{
    struct live_buffer *live = find_buffer(buffer);
    if (live)
        *live = buffers[--buffer_count];
    real(launcher)->release(launcher, buffer);
}

static int launch_counted(struct launcher *launcher, const struct launch *launch, struct error *err)
{
    if (count_operation(launch->arguments, launch->count, err) < 0)
        return -1;
    return real(launcher)->launch(launcher, launch, err);
}

static int copy_counted(struct launcher *launcher, struct buffer *out, struct buffer *in,
                        size_t size, struct error *err)
{
    if (count_operation(&BUFFER(in), 1, err) < 0)
        return -1;
    return real(launcher)->copy(launcher, out, in, size, err);
}

static int read_counted(struct launcher *launcher, void *out, struct buffer *in, size_t size,
                        struct error *err)
{
    if (count_operation(&BUFFER(in), 1, err) < 0)
        return -1;
    return real(launcher)->read(launcher, out, in, size, err);
}

/* Each trial opens a ring or two, and loading their kernels would take longer than the work. */
static struct kernel *build_once(struct launcher *launcher, const char *source, const char *name,
                                 unsigned registers, struct error *err)
{
    char *recipe = memory_printf("%s %u %s", name, registers, source);
    pthread_mutex_lock(&building);
    struct kept_kernel *kept = kernels;
    while (kept && (kept->launcher != launcher || strcmp(kept->recipe, recipe) != 0))
        kept = kept->next;
    if (kept) {
        free(recipe);
    } else {
        kept = memory_new(1, sizeof *kept);
        *kept = (struct kept_kernel){launcher, recipe, NULL, kernels};
        kernels = kept;
    }
    if (!kept->kernel)
        kept->kernel = real(launcher)->build(launcher, source, name, registers, err);
    struct kernel *kernel = kept->kernel;
    pthread_mutex_unlock(&building);
    return kernel;
}

static void never_discard(struct launcher *launcher, struct kernel *kernel)
{
}

static void intercept(struct launcher *launcher, struct launcher *original)
{
    *original = *launcher;
    launcher->allocate = allocate_noted;
    launcher->release = release_noted;
    launcher->launch = launch_counted;
    launcher->copy = copy_counted;
    launcher->read = read_counted;
    launcher->build = build_once;
    launcher->discard = never_discard;
}

struct launcher *__real_cuda_launcher_new(struct device *device, struct error *err);
struct launcher *__wrap_cuda_launcher_new(struct device *device, struct error *err)
{
    struct launcher *launcher = __real_cuda_launcher_new(device, err);
    if (launcher)
        intercept(launcher, &real_extended);
    return launcher;
}

void flipper_attach(struct device *device)
{
    intercept(device->opencl, &real_opencl);
}

void flipper_start(uint64_t at)
{
    flip_at = at;
    description[0] = '\0';
    operations = 0;
    is_counting = true;
}

uint64_t flipper_stop(void)
{
    is_counting = false;
    return operations;
}

const char *flipper_describe(void)
{
    return description;
}
