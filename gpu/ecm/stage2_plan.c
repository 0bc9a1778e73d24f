#include "gpu/ecm/stage2_plan.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/ecm/stage2_points.h"
#include "gpu/polynomial/evaluator.h"
#include "gpu/residue/convolution.h"

enum {
    SMALLEST_STRIDE = 42,
    SMALLEST_BLOCKS = 8,
    MULTIPLES = 40,
    BLOCKS_MAX = 256,
    DEGREE_MAX = 1 << 19
};

/* In squarings. A giant is added, audited, scaled, multiplied into a leading coefficient and into
 * the check. A point of a side is added, brought to the common denominator and audited. */
static const double giant_cost = 18, side_point_cost = 21, product_cost = 1.8, ladder_bit_cost = 18;

/* A step keeps the card from all else, and a kill loses the pass in hand. */
static const double usual_step_seconds = 1, longest_step_seconds = 20, longest_pass_seconds = 60;

/* More curves at once are not worth their memory once narrow launches take less than this share. */
static const double narrow_share = 0.02;

/* The rest is left for the ring, which may need more, and for the tables of its convolutions. */
static const double usable_memory = 0.9;

static uint64_t totient(uint64_t n)
{
    uint64_t count = n;
    for (uint64_t prime = 2; n > 1; prime++) {
        if (n % prime == 0)
            count -= count / prime;
        while (n % prime == 0)
            n /= prime;
    }
    return count;
}

struct ecm_plan ecm_plan_of(uint64_t stride, size_t blocks, size_t sets)
{
    const size_t degree = totient(stride) / 2 + 1;
    return (struct ecm_plan){
        .stride = stride,
        .degree = degree,
        .side = MAX(roundup(stride / 12 + 1, 3), 6),
        .block = degree / 6 * 6,
        .blocks = blocks,
        .sets = sets,
        .terms = MAX(evaluator_needs(degree).terms, POINTS_TERMS),
    };
}

bool ecm_plan_is_baby(const struct ecm_plan *plan, uint64_t j)
{
    const mp_limb_t stride = plan->stride;
    return j < stride / 2 && mpn_gcd_1(&stride, 1, j) == 1;
}

uint64_t ecm_plan_first_giant(const struct ecm_plan *plan, uint64_t covered)
{
    return MAX((covered + plan->stride / 2) / plan->stride, 1);
}

uint64_t ecm_plan_reach(const struct ecm_plan *plan, uint64_t covered)
{
    return (ecm_plan_first_giant(plan, covered) + plan->blocks * plan->block) * plan->stride -
           plan->stride / 2;
}

size_t ecm_plan_points(const struct ecm_plan *plan)
{
    return MAX(2 * plan->side + 1, 2 * plan->block);
}

enum pass_part ecm_plan_part_at(const struct ecm_plan *plan, size_t step)
{
    const size_t blocks = plan->blocks;
    if (step < PART_BLOCK)
        return (enum pass_part)step;
    if (step < PART_BLOCK + blocks)
        return PART_BLOCK;
    return (enum pass_part)MIN(step - blocks + 1, PARTS);
}

double ecm_plan_seconds_before(const struct ecm_plan *plan, size_t step)
{
    double seconds = 0;
    for (size_t i = 0; i < step && ecm_plan_part_at(plan, i) != PARTS; i++)
        seconds += plan->part_seconds[ecm_plan_part_at(plan, i)];
    return seconds;
}

struct search {
    const struct ecm_costs *costs;
    const struct plan_limits *limits;
    size_t count;
    uint64_t from, to;
};

/* Each doubling of the terms takes a quarter of a bit from words of about 18. */
static double lengthening(unsigned terms)
{
    return 18 / (18 - log2((double)terms / POINTS_TERMS) / 4);
}

static size_t registers_of_set(const struct ecm_plan *plan, const struct evaluator_needs *needs)
{
    return needs->registers + 2 * ecm_plan_points(plan) + 2 * plan->degree + PASS_SMALL_ENTRIES;
}

/* Its convolutions are too short to take scratch memory. */
struct need ecm_plan_least(void)
{
    const struct ecm_plan plan = ecm_plan_of(SMALLEST_STRIDE, 1, 1);
    const struct evaluator_needs needs = evaluator_needs(plan.degree);
    return (struct need){.registers = registers_of_set(&plan, &needs)};
}

static size_t sets_that_fit(const struct search *search, const struct ecm_plan *plan,
                            const struct evaluator_needs *needs)
{
    const struct ecm_costs *costs = search->costs;
    const struct plan_limits *limits = search->limits;
    double register_size = (double)costs->register_size * lengthening(plan->terms);
    if (limits)
        register_size = (double)limits->register_size;
    const size_t full_batch = limits ? limits->full_batch : costs->full_batch;
    const uint64_t of_ring = need_bytes((struct need){0}, (uint64_t)register_size, full_batch);
    const uint64_t beside_ring = costs->memory - MIN(of_ring, costs->memory);
    const double usable = fmin(usable_memory * (double)costs->memory, (double)beside_ring);

    /* A convolution's scratch is never larger than the registers that it serves. */
    const double scratch = fmin((double)convolution_scratch(2 * plan->degree + 1), usable / 2);
    const double registers = (usable - scratch) / register_size;
    const double largest = limits ? (double)limits->largest_batch : registers / 4;
    const size_t longest_list =
        MAX(MAX(ecm_plan_points(plan), 2 * plan->degree), PASS_SMALL_ENTRIES);
    return (size_t)fmin(registers / (double)registers_of_set(plan, needs),
                        largest / (double)longest_list);
}

/* In squarings for each curve: those in launches of whole lists, and those in narrow ones, of an
 * entry or a few, which take as long for one curve as for a full batch. */
struct effort {
    double wide[PARTS], narrow[PARTS];
};

static struct effort effort_of(const struct ecm_plan *plan, const struct evaluator_needs *needs,
                               uint64_t to)
{
    const double n = (double)plan->degree, block = (double)plan->block;
    const double ladder_bits = log2((double)plan->stride * (double)MAX(to, plan->stride) * n);
    const double levels = log2(n), copies = n / 3;
    return (struct effort){
        .wide =
            {
                [PART_POINTS] = side_point_cost * 2 * (double)plan->side,
                [PART_TREE] = needs->set_points + 2 * product_cost * n,
                [PART_BLOCK] = needs->add_roots * (n + 3 * block) / (4 * n) + giant_cost * block,
                [PART_VALUES] = needs->sum_values + needs->get_values,
                [PART_AUDIT] = (2 * product_cost + 1) * n,
            },
        .narrow =
            {
                [PART_POINTS] = 6 * ladder_bit_cost + 30 * levels,
                [PART_TREE] = ladder_bit_cost * ladder_bits + copies + 30 * levels,
                [PART_BLOCK] = 4 * levels,
                [PART_AUDIT] = 6 * levels,
            },
    };
}

static double total(const double parts[PARTS], size_t blocks)
{
    double sum = (double)(blocks - 1) * parts[PART_BLOCK];
    for (int part = 0; part < PARTS; part++)
        sum += parts[part];
    return sum;
}

/* Sets the plan's curves at once, which are at most `fitting`, and its times. */
static void time_plan(const struct search *search, struct ecm_plan *plan,
                      const struct evaluator_needs *needs, size_t fitting, double passes)
{
    const double squaring = 2 * search->costs->transform * lengthening(plan->terms);
    const double full = (double)search->costs->full_batch;
    const struct effort effort = effort_of(plan, needs, search->to);
    const size_t blocks = plan->blocks;

    const double enough =
        full * fmin(total(effort.narrow, blocks) / total(effort.wide, blocks) / narrow_share, 1);
    const double timely = usual_step_seconds / (squaring * effort.wide[PART_VALUES]);
    const size_t most = (size_t)fmax(fmin(fmin(ceil(enough), timely), (double)fitting), 1);
    const size_t groups = howmany(search->count, most);
    plan->sets = howmany(search->count, groups);

    const double wide_sets = fmax((double)plan->sets, full / (double)plan->degree);
    const double narrow_sets = fmax((double)plan->sets, full);
    for (int part = 0; part < PARTS; part++)
        plan->part_seconds[part] =
            squaring * (wide_sets * effort.wide[part] + narrow_sets * effort.narrow[part]);
    plan->seconds = (double)groups * passes * total(plan->part_seconds, blocks);
}

/* Returns whether the plan with at most so many blocks a pass is within all the limits. */
static bool complete(const struct search *search, struct ecm_plan *plan,
                     const struct evaluator_needs *needs, size_t blocks)
{
    const uint64_t first = ecm_plan_first_giant(plan, search->from);
    const uint64_t last = ecm_plan_first_giant(plan, search->to - 1);
    const uint64_t all = last - first + 1, largest = plan->degree / 6 * 6;
    const uint64_t passes = howmany(all, blocks * largest), giants = howmany(all, passes);
    plan->blocks = howmany(giants, largest);
    plan->block = roundup(howmany(giants, plan->blocks), 6);

    const size_t fitting = sets_that_fit(search, plan, needs);
    time_plan(search, plan, needs, fitting, (double)passes);
    if (!fitting || (search->limits && plan->terms > search->limits->terms))
        return false;
    return plan->part_seconds[PART_VALUES] <= longest_step_seconds &&
           total(plan->part_seconds, plan->blocks) <= longest_pass_seconds;
}

static void try_stride(const struct search *search, uint64_t stride, struct ecm_plan *best)
{
    struct ecm_plan plan = ecm_plan_of(stride, 0, 0);
    if (plan.degree > DEGREE_MAX || !plan.block)
        return;
    const struct evaluator_needs needs = evaluator_needs(plan.degree);
    for (size_t blocks = BLOCKS_MAX; blocks > 0; blocks /= 2)
        if (complete(search, &plan, &needs, blocks) && plan.seconds < best->seconds)
            *best = plan;
}

struct ecm_plan ecm_plan_choose(const struct ecm_costs *costs, const struct plan_limits *limits,
                                size_t count, uint64_t from, uint64_t to)
{
    static const uint64_t primorials[] = {6, 30, 210, 2310, 30030, 510510};
    const struct search search = {costs, limits, count, from, to};
    struct ecm_plan best = ecm_plan_of(SMALLEST_STRIDE, 0, 0);
    const struct evaluator_needs needs = evaluator_needs(best.degree);
    complete(&search, &best, &needs, SMALLEST_BLOCKS);

    for (size_t i = 0; i < COUNT_OF(primorials); i++)
        for (uint64_t multiple = 1; multiple <= MULTIPLES; multiple++)
            try_stride(&search, multiple * primorials[i], &best);
    return best;
}

double ecm_stage2_seconds(const struct ecm_costs *costs, size_t count, uint64_t b1, uint64_t b2)
{
    return ecm_plan_choose(costs, NULL, count, b1, b2).seconds;
}
