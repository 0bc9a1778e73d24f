#include "gpu/tf/plan.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/tf/sieve_primes.h"

enum {
    RUN_BITS = 26,
    DENSE_STRIKES = 64, /* in a tile, by the largest dense prime */
};

static uint128_t divide_up(uint128_t a, uint128_t b)
{
    return (a + b - 1) / b;
}

/* Equal runs of whole tiles, short enough for the one being struck to stay in the cache. */
static unsigned run_length(const struct tf_plan *plan, unsigned batch_tiles)
{
    uint128_t class_length = MAX(tf_class_length(&plan->range), 1);
    uint64_t longest = MIN(1u << RUN_BITS, (uint64_t)batch_tiles * plan->tile_bits);
    uint128_t length = divide_up(class_length, divide_up(class_length, longest));
    return length < plan->tile_bits ? length : roundup(length, plan->tile_bits);
}

/* Counts a prime only if the sieve can use it: the exponent itself divides no candidate. */
static unsigned usable_primes(const struct tf_plan *plan, unsigned limit)
{
    uint64_t p = plan->range.exponent;
    return sieve_primes_count(limit) - (SIEVE_FIRST_PRIME <= p && p <= limit);
}

static void choose_primes(struct tf_plan *plan, unsigned sieve_bits)
{
    /* A prime must strike a run to be worth its set-up. The second limit keeps every prime far
     * below every candidate, so that none removes itself, and Mertens' product holds to 1%. */
    unsigned limit = MIN(1u << sieve_bits, plan->run_length);
    limit = (unsigned)fmin(limit, exp2(0.4 * (plan->range.bits - 1)));
    unsigned local = MIN(MIN(limit, 1u << TF_LOCAL_SIEVE_BITS), plan->run_length / 16);
    unsigned dense = MIN(local, MIN(plan->run_length, plan->tile_bits) / DENSE_STRIKES);

    plan->shape.primes = usable_primes(plan, limit);
    plan->shape.local_primes = usable_primes(plan, local) / 4 * 4;
    plan->shape.dense_primes = MIN(usable_primes(plan, dense) / 4 * 4, TF_MAX_DENSE_PRIMES);
    plan->density = sieve_primes_density(limit);
    if (plan->shape.primes < sieve_primes_count(limit))
        plan->density /= 1 - 1 / (double)plan->range.exponent;
}

struct tf_plan tf_plan_for(const struct device_info *device, const struct tf_range *range,
                           const struct tf_method *method)
{
    struct tf_plan plan = {*range, method->tester, .tile_bits = tf_tile_bits(device)};
    plan.run_length = run_length(&plan, method->batch_tiles);
    plan.shape = (struct tf_shape){
        .stride = tf_stride(range->exponent),
        .bits = range->bits,
        .ladder = tf_tester_ladder(method->tester, range),
        .run_tiles = divide_up(plan.run_length, plan.tile_bits),
        .run_words = divide_up(plan.run_length, 32),
    };
    plan.batch_runs =
        MIN((uint64_t)method->batch_tiles * plan.tile_bits / plan.run_length, TF_MAX_RUNS);
    choose_primes(&plan, method->sieve_bits);
    return plan;
}

int tf_plan_write_primes(const struct tf_plan *plan, struct device *device, cl_mem primes,
                         struct error *err)
{
    const uint32_t *table = sieve_primes();
    const size_t count = plan->shape.primes, size = sizeof *table;
    size_t before = count;
    if (count && plan->range.exponent >= table[0] && plan->range.exponent <= table[count - 1])
        before = sieve_primes_count(plan->range.exponent) - 1;

    cl_int status = CL_SUCCESS;
    if (before)
        status = clEnqueueWriteBuffer(device->queue, primes, CL_FALSE, 0, before * size, table, 0,
                                      NULL, NULL);
    if (before < count && status == CL_SUCCESS)
        status = clEnqueueWriteBuffer(device->queue, primes, CL_FALSE, before * size,
                                      (count - before) * size, table + before + 1, 0, NULL, NULL);
    return device_check(status, "copy the sieve's primes", err);
}

unsigned tf_plan_batch(const struct tf_plan *plan, struct tf_place *place, struct tf_batch *batch)
{
    unsigned count = 0;
    for (uint128_t left; (left = tf_seek(&plan->range, place)) && count < plan->batch_runs;) {
        uint128_t f = tf_candidate(&plan->range, *place);
        unsigned length = MIN(left, plan->run_length);
        batch->runs[count++] = (struct tf_run){{f, f >> 32, f >> 64}, length};
        place->index += length;
    }
    batch->hit_count = 0;
    batch->sample_spacing = count * plan->shape.run_tiles / TF_SAMPLES + 1;
    batch->first_sampled = batch->serial * UINT64_C(2654435761) % batch->sample_spacing;
    return count;
}

uint128_t tf_plan_candidate(const struct tf_plan *plan, const struct tf_run *run, unsigned at)
{
    uint128_t first =
        (uint128_t)run->first[2] << 64 | (uint64_t)run->first[1] << 32 | run->first[0];
    return first + (uint128_t)at * plan->shape.stride;
}
