/* One flipped bit in each part of trial factoring's device memory, under the real kernels. The job
 * must either count an error and do the work again, or test all that it would have tested.
 *
 *     test_tf_faults [FAULTS [SEED]]      so many for each arithmetic */
#include <stdlib.h>

#include "base/memory.h"
#include "gpu/tf/audit.h"
#include "gpu/tf/build.h"
#include "gpu/tf/choose.h"
#include "gpu/tf/state.h"
#include "tests/support/primality.h"

/* The job is cut down to its last classes, and those to the tiles around a factor in class 4597. */
#define LINE "Factor=3758999,77,78"
#define FACTOR "210757565790629673431327"
enum { FIRST_CLASS = 4560, LOT_TILES = 6, SIEVE_BITS = 24 };

/* The arguments of the two kernels. The buffers of the later lot follow those of the tested one. */
enum { PRIMES = 1, ROOTS, DRIFTS, TABLE_SUMS, SHEET, PHASES, STRUCK, TO_LATER = 4 };

/* Where a fault may land: in `size` bytes of an argument, at the side launch of some number. */
struct part {
    const char *name;
    unsigned argument;
    size_t offset, size;
    enum { ANY_LAUNCH, PREPARING, FACTOR_SIEVED, FACTOR_FOUND } moment;
};

enum { PARTS = 13 };

struct flip {
    unsigned launch, argument;
    bool follows_launch;
    size_t word;
    uint32_t mask;
};

/* How many candidates were tested in each tile. */
struct census {
    unsigned tiles, survivors[256];
};

static struct {
    const struct tf_tester *tester;
    struct flip flip;
    unsigned launches, flips;
    struct tf_plan plan;
    struct census census; /* since the search last began */

    /* Where the factor was seen in the sieve. */
    unsigned factor_launch, factor_run, factor_at;
} world;

static unsigned fault_count = PARTS;
static unsigned short seed[3];
static struct kernel *flipper;
static __typeof__(((struct launcher *)NULL)->send) real_send;

static size_t random_below(size_t limit)
{
    return (size_t)nrand48(seed) % limit;
}

__typeof__(tf_state_range) __wrap_tf_state_range;
struct tf_range __wrap_tf_state_range(const struct tf_state *state, const struct workline *line)
{
    const uint64_t reach = (uint64_t)TF_CLASSES * tf_tile_bits(&test_device()->info) * 5 / 4;
    struct tf_range range = tf_neighbourhood(line->exponent, wide_from_text(FACTOR), reach);
    range.done_count = FIRST_CLASS;
    return range;
}

__typeof__(tf_choose) __wrap_tf_choose;
int __wrap_tf_choose(struct device *device, struct tf_search *search,
                     const struct tf_request *request, struct tf_method *method, struct error *err)
{
    *method = (struct tf_method){world.tester, false, SIEVE_BITS, LOT_TILES};
    world.census = (struct census){0};
    return 0;
}

__typeof__(tf_audit) __real_tf_audit, __wrap_tf_audit;
int __wrap_tf_audit(const struct tf_plan *plan, struct tf_table_totals totals, struct tf_lot lot,
                    const struct tf_sheet *sheet, struct error *err)
{
    world.plan = *plan;
    struct census *census = &world.census;
    for (unsigned tile = 0; tile < lot.run_count * plan->constants.run_tiles; tile++) {
        assert_true(census->tiles < COUNT_OF(census->survivors));
        census->survivors[census->tiles++] = tf_tile_reports(sheet)[tile].test.survivors;
    }
    if (sheet->hit_count > 0 && world.flip.mask == 0) {
        world.factor_launch = 1 + lot.serial - SIDE_QUEUES;
        world.factor_run = sheet->hits[0].run;
        world.factor_at = sheet->hits[0].at;
    }
    return __real_tf_audit(plan, totals, lot, sheet, err);
}

static void send_and_wait(struct launcher *launcher, const struct side_launch *side)
{
    struct error err;
    struct side_event *event = real_send(launcher, side, &err);
    assert_ok(event && launcher->collect(launcher, event, &err) == 0, &err);
}

/* Splits the chosen side launch, and flips the bit between its kernel and one of its transfers. A
 * launch on the other queue may be running meanwhile. */
static struct side_event *send_with_fault(struct launcher *launcher, const struct side_launch *side,
                                          struct error *err)
{
    const struct flip flip = world.flip;
    if (world.launches++ != flip.launch || flip.mask == 0)
        return real_send(launcher, side, err);
    world.flips++;

    const uint32_t word = flip.word;
    const struct argument arguments[] = {side->launch.arguments[flip.argument], ARGUMENT(word),
                                         ARGUMENT(flip.mask)};
    const struct launch flipping = {flipper, 1, 1, arguments, COUNT_OF(arguments)};
    struct side_launch first = {side->queue, .input = side->input, .launch = flipping};
    struct side_launch second = {side->queue, .launch = side->launch, .output = side->output};
    if (flip.follows_launch) {
        first.launch = side->launch;
        second.launch = flipping;
    }
    send_and_wait(launcher, &first);
    return real_send(launcher, &second, err);
}

static struct part part_of_memory(unsigned number)
{
    const struct tf_constants constants = world.plan.constants;
    const size_t runs = world.plan.lot_runs, word = sizeof(uint);
    const size_t run_bytes = 2 * word * constants.run_words;
    const size_t hits_at = offsetof(struct tf_sheet, hit_count);
    const struct part parts[PARTS] = {
        {"primes", PRIMES, 0, word * constants.primes},
        {"small primes", PRIMES, 0, word * constants.small_primes},
        {"roots", ROOTS, 0, word * constants.primes},
        {"drifts", DRIFTS, 0, word * constants.small_primes},
        {"sums of tables", TABLE_SUMS, 0, sizeof(struct tf_table_sums), PREPARING},
        {"phases", PHASES, 0, runs * word * constants.small_primes},
        {"sieves", STRUCK, 0, runs * run_bytes},
        {"the factor's bits", STRUCK + TO_LATER,
         world.factor_run * run_bytes + world.factor_at / 16 * word, word, FACTOR_SIEVED},
        {"runs", SHEET, 0, runs * sizeof(struct tf_run)},
        {"counts of hits", SHEET, hits_at, 2 * word},
        {"the factor's hit", SHEET, hits_at, 2 * word + sizeof(struct tf_hit), FACTOR_FOUND},
        {"spot checks", SHEET, offsetof(struct tf_sheet, spot_checks),
         LOT_TILES * sizeof(struct tf_spot_check)},
        {"reports", SHEET, sizeof(struct tf_sheet), LOT_TILES * sizeof(struct tf_tile_report)},
    };
    return parts[number];
}

/* Launch 0 prepares the tables, and the others search. */
static struct flip random_flip(struct part part, unsigned launches)
{
    struct flip flip = {.argument = part.argument};
    flip.word = (part.offset + random_below(part.size)) / sizeof(uint);
    flip.mask = 1u << random_below(32);
    flip.follows_launch = random_below(2);
    switch (part.moment) {
    case ANY_LAUNCH:
        flip.launch = random_below(launches);
        if (part.argument >= SHEET) {
            flip.launch = 1 + random_below(launches - 1);
            flip.argument += TO_LATER * random_below(2);
        }
        break;
    case PREPARING:
        break;
    case FACTOR_SIEVED:
        flip.launch = world.factor_launch;
        flip.mask = 1u << (world.factor_at % 16 + 16 * random_below(2));
        break;
    case FACTOR_FOUND:
        flip.launch = world.factor_launch + SIDE_QUEUES;
        flip.follows_launch = true;
        break;
    }
    return flip;
}

/* Such a flip changes the census, but not what was tested. */
static bool is_in_a_count_of_survivors(struct flip flip)
{
    const size_t at = flip.word * sizeof(uint);
    if (flip.argument != SHEET || at < sizeof(struct tf_sheet))
        return false;
    return (at - sizeof(struct tf_sheet)) % sizeof(struct tf_tile_report) ==
           offsetof(struct tf_tile_report, test.survivors);
}

/* A flip that clears a bit of the sieve has one composite tested, which does no harm. */
static bool tested_the_same(const struct census *clean, struct flip flip)
{
    const bool is_in_sieve = flip.argument == STRUCK || flip.argument == STRUCK + TO_LATER;
    unsigned more = 0;
    for (unsigned tile = 0; tile < COUNT_OF(clean->survivors); tile++) {
        if (world.census.survivors[tile] < clean->survivors[tile])
            return false;
        more += world.census.survivors[tile] - clean->survivors[tile];
    }
    return more == 0 || (more == 1 && is_in_sieve);
}

/* Returns how many errors the job counted. */
static unsigned run_job(const struct tf_tester *tester, struct flip flip)
{
    world.tester = tester;
    world.flip = flip;
    world.launches = 0;
    struct rig rig = rig_new(LINE);
    rig.setup.device = test_device();
    while (rig_step(&rig) == WORK_RUNNING)
        continue;
    const unsigned errors = rig_progress(&rig).errors.corrupt_state;
    const struct result result = rig_result(&rig);
    assert_string_equal(result.factors, FACTOR);
    assert_true(result.range_complete);
    return errors;
}

/* `state` has two testers, which take turns. */
static void a_flipped_bit_is_caught_or_harmless(void **state)
{
    const struct tf_tester *const *testers = *state;
    if (testers[0]->arithmetic == TRANSFORM_FP64 && !test_device()->info.has_fp64)
        skip();
    assert_int_equal(run_job(testers[0], (struct flip){0}), 0);
    const unsigned launches = world.launches;
    const struct census clean = world.census;
    const struct tf_constants constants = world.plan.constants;
    assert_true(0 < constants.dense_primes && constants.dense_primes < constants.small_primes &&
                constants.small_primes < constants.primes && constants.run_tiles > 1);

    unsigned tried[PARTS] = {0}, caught[PARTS] = {0};
    world.flips = 0;
    for (unsigned i = 0; i < fault_count; i++) {
        const struct part part = part_of_memory(i % PARTS);
        const struct flip flip = random_flip(part, launches);
        const unsigned errors = run_job(testers[i % 2], flip);
        if (errors > 1 || !(tested_the_same(&clean, flip) || is_in_a_count_of_survivors(flip)))
            fail_msg("fault %u, in %s: %u errors, or other survivors", i, part.name, errors);
        tried[i % PARTS]++;
        caught[i % PARTS] += errors;
    }
    assert_int_equal(world.flips, fault_count);
    for (unsigned i = 0; i < PARTS; i++)
        print_message("%-18s %4u caught, %4u harmless\n", part_of_memory(i).name, caught[i],
                      tried[i] - caught[i]);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        fault_count = strtoul(argv[1], NULL, 10);
    if (argc > 2)
        seed[1] = strtoul(argv[2], NULL, 10);

    struct launcher *launcher = test_device()->opencl;
    struct error err;
    flipper = launcher->build(launcher,
                              "kernel void flip(global uint *words, uint at, uint mask) {\n"
                              "    atomic_xor(words + at, mask);\n"
                              "}\n",
                              "flip", MAX_REGISTERS, &err);
    assert_ok(flipper, &err);
    real_send = launcher->send;
    launcher->send = send_with_fault;

    const struct tf_tester *integer[] = {&tf_testers[TF_BIPARTITE], &tf_testers[TF_MONTGOMERY]};
    const struct tf_tester *fp64[] = {&tf_testers[TF_MIXED_FP64], &tf_testers[TF_PURE_FP64]};
    const struct CMUnitTest tests[] = {
        {"integer", a_flipped_bit_is_caught_or_harmless, .initial_state = (void *)integer},
        {"FP64", a_flipped_bit_is_caught_or_harmless, .initial_state = (void *)fp64},
    };
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    launcher->discard(launcher, flipper);
    return failed;
}
