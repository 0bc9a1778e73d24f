#include "gpu/tf/search.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/tf/audit.h"
#include "gpu/tf/build.h"
#include "gpu/tf/sieve_primes.h"

/* Launches take turns on the side queues, so that one fills the device as the other drains. Each
 * tests a lot and sieves the next of its queue, so the device holds two lots a queue. The host also
 * keeps those whose launches are waiting. Serial numbers may wrap, so the rings are powers of 2. */
enum { DEVICE_LOTS = 2 * SIDE_QUEUES, WAITING = 2 * SIDE_QUEUES, HOST_LOTS = 4 * SIDE_QUEUES };

/* It only grows, so the many small levels of a short job share one allocation. */
struct allocation {
    struct buffer *buffer;
    size_t size;
};

struct device_lot {
    struct allocation sheet, phases, struck;
};

struct host_lot {
    struct tf_lot lot;
    struct tf_sheet *sheet;
    struct tf_cursor end;
    struct side_event *event; /* of the launch that tests it, until that is collected */
};

struct tf_search {
    struct launcher *launcher;
    uint64_t most_tiles;
    struct tf_plan plan;
    struct tf_table_totals totals;
    struct kernel *prepare, *kernel;
    struct allocation primes, roots, drifts, table_sums;
    struct device_lot device_lots[DEVICE_LOTS];
    struct host_lot host_lots[HOST_LOTS];
    struct tf_cursor planned;
    unsigned launched, audited; /* serial numbers of the lots next in line */
    bool has_strikes;           /* a lot may have been sieved, and not tested and audited */
};

static struct host_lot *host_lot(struct tf_search *search, unsigned serial)
{
    return &search->host_lots[serial % HOST_LOTS];
}

static size_t sheet_size(const struct tf_plan *plan, size_t run_count)
{
    const size_t groups = run_count * plan->constants.run_tiles;
    return sizeof(struct tf_sheet) + groups * sizeof(struct tf_tile_report);
}

/* Queues the tests of the lot next in line, with the sieve of the next on that queue. */
static int launch_lot(struct tf_search *search, struct error *err)
{
    const struct tf_plan *plan = &search->plan;
    const unsigned serial = search->launched++, later_serial = serial + SIDE_QUEUES;
    struct host_lot *now = host_lot(search, serial), *later = host_lot(search, later_serial);
    const struct device_lot *tested = &search->device_lots[serial % DEVICE_LOTS];
    const struct device_lot *sieved = &search->device_lots[later_serial % DEVICE_LOTS];
    later->lot = tf_plan_lot(plan, later_serial, &search->planned, later->sheet);
    later->end = search->planned;
    const size_t runs = MAX(now->lot.run_count, later->lot.run_count);
    if (runs == 0)
        return 0;

    const struct argument arguments[] = {
        ARGUMENT(plan->constants),
        BUFFER(search->primes.buffer),
        BUFFER(search->roots.buffer),
        BUFFER(search->drifts.buffer),
        ARGUMENT(now->lot),
        BUFFER(tested->sheet.buffer),
        BUFFER(tested->phases.buffer),
        BUFFER(tested->struck.buffer),
        ARGUMENT(later->lot),
        BUFFER(sieved->sheet.buffer),
        BUFFER(sieved->phases.buffer),
        BUFFER(sieved->struck.buffer),
    };
    struct side_launch side = {
        .queue = serial % SIDE_QUEUES,
        .launch = {search->kernel, runs * plan->constants.run_tiles,
                   tf_group_size(&search->launcher->device->info), arguments, COUNT_OF(arguments)},
    };
    if (later->lot.run_count)
        side.input = (struct transfer){sieved->sheet.buffer, 0, sizeof *later->sheet, later->sheet};
    if (now->lot.run_count) {
        const size_t at = offsetof(struct tf_sheet, hit_count);
        const size_t size = sheet_size(plan, now->lot.run_count) - at;
        side.output = (struct transfer){tested->sheet.buffer, at, size, (char *)now->sheet + at};
    }
    now->event = search->launcher->send(search->launcher, &side, err);
    return now->event ? 0 : -1;
}

static int collect(struct tf_search *search, struct host_lot *lot, struct error *err)
{
    struct side_event *event = lot->event;
    lot->event = NULL;
    if (!event)
        return 0;
    return search->launcher->collect(search->launcher, event, err);
}

static void release(struct tf_search *search, struct allocation *allocation)
{
    search->launcher->release(search->launcher, allocation->buffer);
    *allocation = (struct allocation){0};
}

/* Tests clear the sieve behind them, so only a range that was cut short leaves strikes. */
static void drop_range(struct tf_search *search)
{
    struct error ignored;
    for (size_t i = 0; i < HOST_LOTS; i++)
        collect(search, &search->host_lots[i], &ignored);
    for (size_t i = 0; i < HOST_LOTS; i++) {
        free(search->host_lots[i].sheet);
        search->host_lots[i] = (struct host_lot){0};
    }
    for (size_t i = 0; i < DEVICE_LOTS && search->has_strikes; i++)
        release(search, &search->device_lots[i].struck);
    search->has_strikes = false;
    if (search->kernel)
        search->launcher->discard(search->launcher, search->kernel);
    search->kernel = NULL;
}

struct tf_search *tf_search_new(struct device *device, uint64_t memory)
{
    struct tf_search *search = memory_new(1, sizeof *search);
    search->launcher = device->opencl;
    /* Sieves, primes and phases take under 2 bytes for each candidate of a lot. */
    search->most_tiles = MAX(memory / 2 / tf_tile_bits(&device->info), 1);
    return search;
}

void tf_search_free(struct tf_search *search)
{
    drop_range(search);
    if (search->prepare)
        search->launcher->discard(search->launcher, search->prepare);
    release(search, &search->primes);
    release(search, &search->roots);
    release(search, &search->drifts);
    release(search, &search->table_sums);
    for (size_t i = 0; i < DEVICE_LOTS; i++) {
        release(search, &search->device_lots[i].sheet);
        release(search, &search->device_lots[i].phases);
        release(search, &search->device_lots[i].struck);
    }
    free(search);
}

static int build_kernels(struct tf_search *search, const struct tf_method *method,
                         struct error *err)
{
    if (!search->prepare)
        search->prepare = tf_build_prepare(search->launcher, err);
    if (!search->prepare)
        return -1;
    const struct tf_range *only = method->specialised ? &search->plan.range : NULL;
    search->kernel = tf_build_search(search->launcher, method->tester, only, err);
    return search->kernel ? 0 : -1;
}

/* A new allocation is full of zeros. It is never empty, as a buffer cannot be. */
static int reserve(struct tf_search *search, struct allocation *allocation, size_t size,
                   struct error *err)
{
    if (allocation->buffer && allocation->size >= size)
        return 0;
    release(search, allocation);
    allocation->size = roundup(size + 1, 1 << 16);
    allocation->buffer = search->launcher->allocate(search->launcher, allocation->size, NULL, err);
    return allocation->buffer ? 0 : -1;
}

static int reserve_lots(struct tf_search *search, struct error *err)
{
    const struct tf_plan *plan = &search->plan;
    const size_t runs = plan->lot_runs;
    for (size_t i = 0; i < DEVICE_LOTS; i++) {
        struct device_lot *lot = &search->device_lots[i];
        if (reserve(search, &lot->sheet, sheet_size(plan, runs), err) < 0)
            return -1;
        if (reserve(search, &lot->phases, runs * plan->constants.small_primes * sizeof(uint), err) <
            0)
            return -1;
        if (reserve(search, &lot->struck, runs * plan->constants.run_words * 2 * sizeof(uint),
                    err) < 0)
            return -1;
    }
    for (size_t i = 0; i < HOST_LOTS; i++) {
        search->host_lots[i].sheet = memory_new(1, sheet_size(plan, runs));
        search->host_lots[i].lot.check_spacing = 1; /* the kernel divides by it */
    }
    return 0;
}

static int reserve_tables(struct tf_search *search, struct error *err)
{
    const struct tf_constants *constants = &search->plan.constants;
    if (reserve(search, &search->primes, constants->primes * sizeof(uint), err) < 0)
        return -1;
    if (reserve(search, &search->roots, constants->primes * sizeof(uint), err) < 0)
        return -1;
    if (reserve(search, &search->drifts, constants->small_primes * sizeof(uint), err) < 0)
        return -1;
    return reserve(search, &search->table_sums, sizeof(struct tf_table_sums), err);
}

/* Overwrites the first `count` primes on the device. */
static int write_primes(struct tf_search *search, const uint32_t *primes, size_t count,
                        struct error *err)
{
    if (count == 0)
        return 0;
    return search->launcher->write(search->launcher, search->primes.buffer, primes,
                                   count * sizeof *primes, err);
}

static int make_tables(struct tf_search *search, struct error *err)
{
    const struct tf_plan *plan = &search->plan;
    const struct tf_constants *constants = &plan->constants;
    struct launcher *launcher = search->launcher;

    /* The primes beyond the exponent move down by one, and those before it then cover the rest. */
    const bool skips_exponent = plan->primes_below_exponent < constants->primes;
    if (skips_exponent && write_primes(search, sieve_primes() + 1, constants->primes, err) < 0)
        return -1;
    if (write_primes(search, sieve_primes(), plan->primes_below_exponent, err) < 0)
        return -1;

    struct tf_table_sums sums = {0};
    const struct transfer both_ways = {search->table_sums.buffer, 0, sizeof sums, &sums};
    const struct argument arguments[] = {
        ARGUMENT(*constants),
        BUFFER(search->primes.buffer),
        BUFFER(search->roots.buffer),
        BUFFER(search->drifts.buffer),
        BUFFER(search->table_sums.buffer),
    };
    const size_t threads = tf_group_size(&launcher->device->info);
    const struct launch launch = {search->prepare, constants->primes / threads + 1, threads,
                                  arguments, COUNT_OF(arguments)};
    struct side_event *event =
        launcher->send(launcher, &(struct side_launch){0, both_ways, launch, both_ways}, err);
    if (!event)
        return -1;
    const uint32_t primes = tf_plan_prime_sum(plan, constants->primes);
    const uint32_t small_primes = tf_plan_prime_sum(plan, constants->small_primes);
    if (launcher->collect(launcher, event, err) < 0)
        return -1;
    search->totals = (struct tf_table_totals){primes + sums.roots, small_primes + sums.drifts};
    return 0;
}

int tf_search_begin(struct tf_search *search, const struct tf_range *range, struct tf_cursor from,
                    const struct tf_method *method, struct error *err)
{
    drop_range(search);
    struct tf_method affordable = *method;
    affordable.lot_tiles = MIN(method->lot_tiles, search->most_tiles);
    search->plan = tf_plan_for(&search->launcher->device->info, range, &affordable);
    if (build_kernels(search, method, err) < 0)
        return -1;
    if (reserve_lots(search, err) < 0 || reserve_tables(search, err) < 0)
        return -1;
    if (make_tables(search, err) < 0)
        return -1;

    /* The first launch of each queue has an empty lot, and only sieves. */
    search->has_strikes = true;
    search->planned = from;
    search->audited = search->launched + SIDE_QUEUES;
    while (search->launched != search->audited)
        if (launch_lot(search, err) < 0)
            return -1;
    return 0;
}

static struct tf_outcome outcome_of(const struct tf_plan *plan, const struct host_lot *done)
{
    const struct tf_sheet *sheet = done->sheet;
    struct tf_outcome outcome = {done->end, .divisor_count = sheet->hit_count};
    for (unsigned r = 0; r < done->lot.run_count; r++)
        outcome.candidates += sheet->runs[r].length;
    for (unsigned i = 0; i < sheet->hit_count; i++) {
        const struct tf_hit hit = sheet->hits[i];
        outcome.divisors[i] = tf_plan_candidate(plan, &sheet->runs[hit.run], hit.at);
    }
    return outcome;
}

int tf_search_next(struct tf_search *search, struct tf_outcome *outcome, struct error *err)
{
    while (search->launched - search->audited < WAITING &&
           host_lot(search, search->launched)->lot.run_count)
        if (launch_lot(search, err) < 0)
            return -1;

    struct host_lot *next = host_lot(search, search->audited);
    if (next->lot.run_count == 0) {
        *outcome = (struct tf_outcome){search->planned};
        return 0;
    }
    /* If the launch that sieved it had nothing to test, its event is still out. */
    if (collect(search, host_lot(search, search->audited - SIDE_QUEUES), err) < 0)
        return -1;
    if (collect(search, next, err) < 0)
        return -1;
    if (tf_audit(&search->plan, search->totals, next->lot, next->sheet, err) < 0)
        return -1;
    search->audited++;
    search->has_strikes = next->end.class < TF_CLASSES;
    *outcome = outcome_of(&search->plan, next);
    return 0;
}
