#include "gpu/tf/search.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/tf/audit.h"

/* Launches take turns on two queues, so that one fills the device as the other drains. Each tests
 * a batch and sieves the next of its queue, so the device holds two batches a queue. The host also
 * keeps those whose launches are waiting. Serial numbers may wrap, so the rings are powers of 2. */
enum { QUEUES = 2, HELD = 2 * QUEUES, WAITING = 2 * QUEUES, SLOTS = 8 };

/* It only grows, so the many small levels of a short job share one allocation. */
struct buffer {
    cl_mem memory;
    size_t size;
};

enum { PRIMES, ROOTS, DRIFTS, BATCH, PHASES = BATCH + HELD, STRUCK = PHASES + HELD };

struct slot {
    struct tf_batch *batch; /* with room for its tiles */
    cl_uint run_count;
    struct tf_place end;
    cl_event read;
};

struct tf_search {
    struct device *device;
    uint64_t most_tiles;
    struct tf_plan plan;
    cl_command_queue queues[QUEUES];
    cl_kernel kernel;
    struct buffer buffers[STRUCK + HELD];
    struct slot slots[SLOTS];
    struct tf_place planned;
    unsigned launched, audited; /* serial numbers of the batches next in line */
};

struct argument {
    size_t size;
    const void *value;
};

static struct slot *slot_of(struct tf_search *search, unsigned serial)
{
    return &search->slots[serial % SLOTS];
}

static struct argument buffer_argument(const struct tf_search *search, unsigned buffer)
{
    return (struct argument){sizeof(cl_mem), &search->buffers[buffer].memory};
}

static size_t batch_size(const struct tf_plan *plan, size_t run_count)
{
    return sizeof(struct tf_batch) + run_count * plan->shape.run_tiles * sizeof(cl_uint);
}

static cl_int enqueue(struct tf_search *search, cl_command_queue queue, cl_kernel kernel,
                      size_t groups, const struct argument *arguments, size_t count)
{
    cl_int status = CL_SUCCESS;
    for (cl_uint i = 0; i < count && status == CL_SUCCESS; i++)
        status = clSetKernelArg(kernel, i, arguments[i].size, arguments[i].value);
    if (status != CL_SUCCESS || groups == 0)
        return status;
    size_t group = tf_group_size(&search->device->info), items = groups * group;
    return clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, &group, 0, NULL, NULL);
}

/* Queues the tests of the batch next in line, with the sieve of its successor on that queue. */
static int launch(struct tf_search *search, struct error *err)
{
    const unsigned serial = search->launched++;
    const unsigned held = serial % HELD, next_held = (serial + QUEUES) % HELD;
    const struct tf_plan *plan = &search->plan;
    struct slot *now = slot_of(search, serial), *next = slot_of(search, serial + QUEUES);
    next->batch->serial = serial + QUEUES;
    next->run_count = tf_plan_batch(plan, &search->planned, next->batch);
    next->end = search->planned;

    const struct argument arguments[] = {
        {sizeof plan->shape, &plan->shape},
        buffer_argument(search, PRIMES),
        buffer_argument(search, ROOTS),
        buffer_argument(search, DRIFTS),
        {sizeof now->run_count, &now->run_count},
        buffer_argument(search, BATCH + held),
        buffer_argument(search, PHASES + held),
        buffer_argument(search, STRUCK + held),
        {sizeof next->run_count, &next->run_count},
        buffer_argument(search, BATCH + next_held),
        buffer_argument(search, PHASES + next_held),
        buffer_argument(search, STRUCK + next_held),
    };
    cl_command_queue queue = search->queues[serial % QUEUES];
    cl_int status = CL_SUCCESS;
    if (next->run_count)
        status = clEnqueueWriteBuffer(queue, search->buffers[BATCH + next_held].memory, CL_FALSE, 0,
                                      sizeof *next->batch, next->batch, 0, NULL, NULL);
    if (status == CL_SUCCESS)
        status = enqueue(search, queue, search->kernel,
                         MAX(now->run_count, next->run_count) * plan->shape.run_tiles, arguments,
                         COUNT_OF(arguments));
    const size_t report_at = offsetof(struct tf_batch, hit_count);
    if (status == CL_SUCCESS && now->run_count)
        status = clEnqueueReadBuffer(queue, search->buffers[BATCH + held].memory, CL_FALSE,
                                     report_at, batch_size(plan, now->run_count) - report_at,
                                     (char *)now->batch + report_at, 0, NULL, &now->read);
    return device_check(status == CL_SUCCESS ? clFlush(queue) : status, "launch the search", err);
}

/* Queued transfers use the slots, so those outlive them. */
static void drain(struct tf_search *search)
{
    struct error ignored;
    if (!search->kernel)
        return;
    device_wait(search->device, &ignored);
    for (size_t i = 0; i < QUEUES; i++) {
        cl_event idle = NULL;
        if (clEnqueueMarkerWithWaitList(search->queues[i], 0, NULL, &idle) == CL_SUCCESS &&
            clFlush(search->queues[i]) == CL_SUCCESS)
            device_wait_for(search->device, idle, 0, &ignored);
    }
    clReleaseKernel(search->kernel);
    search->kernel = NULL;
    for (struct slot *slot = search->slots; slot < search->slots + SLOTS; slot++) {
        if (slot->read)
            clReleaseEvent(slot->read);
        free(slot->batch);
        *slot = (struct slot){0};
    }
}

struct tf_search *tf_search_new(struct device *device, uint64_t memory)
{
    struct tf_search *search = memory_new(1, sizeof *search);
    search->device = device;
    /* Sieves, primes and phases take under 2 bytes for each candidate of a batch. */
    search->most_tiles = MAX(memory / 2 / tf_tile_bits(&device->info), 1);
    return search;
}

void tf_search_free(struct tf_search *search)
{
    drain(search);
    for (size_t i = 0; i < COUNT_OF(search->buffers); i++)
        if (search->buffers[i].memory)
            clReleaseMemObject(search->buffers[i].memory);
    for (size_t i = 0; i < QUEUES; i++)
        if (search->queues[i])
            clReleaseCommandQueue(search->queues[i]);
    free(search);
}

static int reserve(struct tf_search *search, unsigned which, size_t size, struct error *err)
{
    struct buffer *buffer = &search->buffers[which];
    if (buffer->memory && buffer->size >= size)
        return 0;
    if (buffer->memory)
        clReleaseMemObject(buffer->memory);
    buffer->size = roundup(size + 1, 1 << 20);
    buffer->memory = device_buffer(search->device, buffer->size, NULL, err);
    return buffer->memory ? 0 : -1;
}

static int prepare_memory(struct tf_search *search, struct error *err)
{
    const struct tf_plan *plan = &search->plan;
    const size_t word = sizeof(cl_uint), runs = plan->batch_runs;
    const size_t struck_size = runs * plan->shape.run_words * word;
    if (reserve(search, PRIMES, plan->shape.primes * word, err) < 0 ||
        reserve(search, ROOTS, plan->shape.primes * word, err) < 0 ||
        reserve(search, DRIFTS, plan->shape.local_primes * word, err) < 0)
        return -1;

    static const cl_uint zero;
    for (unsigned held = 0; held < HELD; held++)
        if (reserve(search, BATCH + held, batch_size(plan, runs), err) < 0 ||
            reserve(search, PHASES + held, runs * plan->shape.local_primes * word, err) < 0 ||
            reserve(search, STRUCK + held, struck_size, err) < 0 ||
            device_check(clEnqueueFillBuffer(search->device->queue,
                                             search->buffers[STRUCK + held].memory, &zero, word, 0,
                                             struck_size, 0, NULL, NULL),
                         "clear the sieve", err) < 0)
            return -1;

    for (size_t i = 0; i < SLOTS; i++)
        search->slots[i].batch = memory_new(1, batch_size(plan, runs));
    return 0;
}

static int prepare_primes(struct tf_search *search, cl_program program, struct error *err)
{
    const struct tf_plan *plan = &search->plan;
    if (tf_plan_write_primes(plan, search->device, search->buffers[PRIMES].memory, err) < 0)
        return -1;

    const struct argument arguments[] = {
        {sizeof plan->shape, &plan->shape},
        buffer_argument(search, PRIMES),
        buffer_argument(search, ROOTS),
        buffer_argument(search, DRIFTS),
    };
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = clCreateKernel(program, "prepare_primes", &status);
    if (kernel) {
        status = enqueue(search, search->device->queue, kernel,
                         howmany(plan->shape.primes, tf_group_size(&search->device->info)),
                         arguments, COUNT_OF(arguments));
        clReleaseKernel(kernel);
    }
    return device_check(status, "prepare the sieve", err);
}

int tf_search_begin(struct tf_search *search, const struct tf_range *range, struct tf_place from,
                    const struct tf_method *method, struct error *err)
{
    drain(search);
    struct tf_method affordable = *method;
    affordable.batch_tiles = MIN(method->batch_tiles, search->most_tiles);
    search->plan = tf_plan_for(&search->device->info, range, &affordable);
    cl_program program =
        tf_tester_build(method->tester, search->device, method->specialised ? range : NULL, err);
    if (!program)
        return -1;
    cl_int status = CL_SUCCESS;
    for (size_t i = 0; i < QUEUES && status == CL_SUCCESS; i++)
        if (!search->queues[i])
            search->queues[i] =
                clCreateCommandQueue(search->device->context, search->device->info.id, 0, &status);
    if (status == CL_SUCCESS)
        search->kernel = clCreateKernel(program, "search", &status);
    bool ready = device_check(status, "load the search kernel", err) == 0 &&
                 prepare_memory(search, err) == 0 && prepare_primes(search, program, err) == 0;
    clReleaseProgram(program);
    if (!ready || device_wait(search->device, err) < 0)
        return -1;

    /* The first launch of each queue has an empty batch, and only sieves. */
    search->planned = from;
    search->audited = search->launched + QUEUES;
    while (search->launched != search->audited)
        if (launch(search, err) < 0)
            return -1;
    return 0;
}

int tf_search_step(struct tf_search *search, struct tf_step *step, struct error *err)
{
    while (search->launched - search->audited < WAITING &&
           slot_of(search, search->launched)->run_count)
        if (launch(search, err) < 0)
            return -1;

    struct slot *slot = slot_of(search, search->audited);
    *step = (struct tf_step){slot->run_count ? slot->end : search->planned};
    if (!slot->run_count)
        return 0;
    cl_event read = slot->read;
    slot->read = NULL;
    const struct tf_batch *batch = slot->batch;
    if (device_wait_for(search->device, read, 0, err) < 0 ||
        tf_audit(&search->plan, batch, slot->run_count, err) < 0)
        return -1;
    search->audited++;

    for (unsigned r = 0; r < slot->run_count; r++)
        step->candidates += batch->runs[r].length;
    for (const struct tf_hit *hit = batch->hits; hit < batch->hits + batch->hit_count; hit++)
        step->divisors[step->divisor_count++] =
            tf_plan_candidate(&search->plan, &batch->runs[hit->run], hit->at);
    return 0;
}
