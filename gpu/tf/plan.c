#include "gpu/tf/plan.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/tf/build.h"
#include "gpu/tf/sieve_primes.h"

enum {
    LEAST_RUN_BITS = 23,
    DENSE_STRIKES = 64, /* in a tile, by the largest dense prime */
    SMALL_TILES = 2,    /* from one strike of the largest small prime to its next */
};

/* Equal runs of whole tiles. Each costs a set-up of every prime, and must stay in the cache while
 * it is struck, so they are about as long as the sieve is deep. */
static unsigned choose_run_length(const struct tf_plan *plan, const struct tf_method *method)
{
    const uint128_t class_length = MAX(tf_class_length(&plan->range), 1);
    const uint64_t lot_length = (uint64_t)method->lot_tiles * plan->tile_bits;
    const uint64_t longest = MIN(1u << MAX(method->sieve_bits, LEAST_RUN_BITS), lot_length);
    const uint128_t runs = howmany(class_length, longest);
    const unsigned length = howmany(class_length, runs);
    if (length < plan->tile_bits)
        return length;
    return roundup(length, plan->tile_bits);
}

/* The kernels take primes four at a time. */
static unsigned primes_up_to(const struct tf_plan *plan, unsigned limit)
{
    const uint64_t p = plan->range.exponent;
    const bool skips_exponent = SIEVE_FIRST_PRIME <= p && p <= limit;
    return (sieve_primes_count(limit) - skips_exponent) / 4 * 4;
}

static unsigned nth_prime(const struct tf_plan *plan, unsigned n)
{
    return sieve_primes()[n + (n >= plan->primes_below_exponent)];
}

static void choose_primes(struct tf_plan *plan, unsigned sieve_bits)
{
    struct tf_constants *constants = &plan->constants;
    const uint64_t p = plan->range.exponent;

    /* A prime must strike a run to be worth its set-up. The second limit keeps every prime far
     * below every candidate, so that none removes itself, and Mertens' product holds to 1%. */
    unsigned limit = MIN(1u << sieve_bits, constants->run_length);
    limit = (unsigned)fmin(limit, exp2(0.4 * (plan->range.bits - 1)));
    const unsigned small =
        MIN(MIN(limit, SMALL_TILES * plan->tile_bits), constants->run_length / 16);
    const unsigned dense = MIN(small, MIN(constants->run_length, plan->tile_bits) / DENSE_STRIKES);
    constants->primes = primes_up_to(plan, limit);
    constants->small_primes = primes_up_to(plan, small);
    constants->dense_primes = MIN(primes_up_to(plan, dense), TF_DENSE_ROOM(plan->tile_bits / 32));

    plan->primes_below_exponent = constants->primes;
    if (SIEVE_FIRST_PRIME <= p && p <= limit)
        plan->primes_below_exponent = MIN(sieve_primes_count(p) - 1, constants->primes);

    plan->density = 1;
    if (constants->primes)
        plan->density = sieve_primes_density(nth_prime(plan, constants->primes - 1));
    if (plan->primes_below_exponent < constants->primes)
        plan->density /= 1 - 1 / (double)p;
}

struct tf_plan tf_plan_for(const struct device_info *device, const struct tf_range *range,
                           const struct tf_method *method)
{
    struct tf_plan plan = {*range, method->tester, .tile_bits = tf_tile_bits(device)};
    const unsigned run_length = choose_run_length(&plan, method);
    plan.constants = (struct tf_constants){
        .stride = tf_stride(range->exponent),
        .bits = range->bits,
        .powering = tf_tester_powering(method->tester, range),
        .run_length = run_length,
        .run_tiles = howmany(run_length, plan.tile_bits),
        .run_words = howmany(run_length, 32),
    };
    plan.lot_runs = MIN((uint64_t)method->lot_tiles * plan.tile_bits / run_length, TF_MAX_RUNS);
    choose_primes(&plan, method->sieve_bits);
    return plan;
}

uint32_t tf_plan_prime_sum(const struct tf_plan *plan, unsigned count)
{
    const uint32_t *table = sieve_primes();
    const bool skips_exponent = count > plan->primes_below_exponent;
    uint32_t sum = 0;
    for (size_t i = 0; i < count + skips_exponent; i++)
        sum += table[i];
    if (skips_exponent)
        sum -= plan->range.exponent;
    return sum;
}

struct tf_lot tf_plan_lot(const struct tf_plan *plan, unsigned serial, struct tf_cursor *cursor,
                          struct tf_sheet *sheet)
{
    struct tf_lot lot = {serial};
    uint128_t left = tf_seek(&plan->range, cursor);
    while (left && lot.run_count < plan->lot_runs) {
        const uint128_t f = tf_candidate(&plan->range, *cursor);
        const unsigned length = MIN(left, plan->constants.run_length);
        sheet->runs[lot.run_count++] = (struct tf_run){{f, f >> 32, f >> 64}, length};
        cursor->index += length;
        left = tf_seek(&plan->range, cursor);
    }
    sheet->hit_count = 0;
    sheet->hit_sum = 0;
    lot.check_spacing = lot.run_count * plan->constants.run_tiles / TF_SPOT_CHECKS + 1;
    lot.first_checked = serial * UINT64_C(2654435761) % lot.check_spacing;
    return lot;
}

uint128_t tf_plan_candidate(const struct tf_plan *plan, const struct tf_run *run, unsigned at)
{
    uint128_t first =
        (uint128_t)run->first[2] << 64 | (uint64_t)run->first[1] << 32 | run->first[0];
    return first + (uint128_t)at * plan->constants.stride;
}
