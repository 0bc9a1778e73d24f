#include "gpu/pm1/bounds.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/number/chance.h"
#include "gpu/pm1/ride.h"
#include "gpu/pm1/scan.h"

#define PROOF_SHARE 0.036 /* what a proof and its certification add to a test */

/* Indexes into the round numbers. */
enum { PER_DECADE = 10, LOWEST_B1 = 2 * PER_DECADE, LOWEST_RATIO = PER_DECADE };
enum { USUAL_RATIO = 15, HIGHEST_RATIO = 4 * PER_DECADE, ROUNDS = 3 };

struct search {
    const struct workline *line;
    const struct costs *costs;
    bool may_ride;

    struct bounds best;
    double best_gain;
    unsigned b1_index, ratio_index;
};

static uint64_t round_number(unsigned index)
{
    static const unsigned tenths[PER_DECADE] = {10, 12, 15, 20, 25, 30, 40, 50, 60, 80};
    uint64_t n = tenths[index % PER_DECADE];
    for (unsigned i = 0; i < index / PER_DECADE; i++)
        n *= 10;
    return n / 10;
}

struct prime_range bounds_range(const struct bounds *bounds, const struct workline *line)
{
    return (struct prime_range){MAX(line->b2_start, bounds->b1), bounds->b2};
}

static double chance(const struct workline *line, uint64_t b1, uint64_t b2)
{
    double bits = line->factored_bits ? line->factored_bits : workline_target_bits(line->exponent);
    return pm1_chance(line->exponent, bits, b1, b2);
}

/* A start for stage 2 means that an earlier run found nothing up to there. */
static double chance_beyond_earlier_run(const struct workline *line, uint64_t b1, uint64_t b2)
{
    double earlier = line->b2_start > b1 ? chance(line, b1, line->b2_start) : 0;
    return fmax(0, (chance(line, b1, b2) - earlier) / (1 - earlier));
}

double bounds_chance(const struct bounds *bounds, const struct workline *line)
{
    return chance_beyond_earlier_run(line, bounds->b1, bounds->b2);
}

/* A 2 dates from when every test was done twice. Now that proofs spare most second tests, the other
 * programs take it for 1.3. */
static double tests_saved(const struct workline *line)
{
    if (line->tests_saved == 2)
        return 1.3;
    return line->tests_saved > 0 ? line->tests_saved : 1;
}

/* Fills in the rest from b1 and b2, and returns the expected gain in squarings. */
static double appraise(struct bounds *bounds, const struct search *search)
{
    const struct workline *line = search->line;
    const struct costs *costs = search->costs;
    double p = (double)line->exponent;
    double bits = (double)bounds->b1 / M_LN2 + log2(2 * p);
    double value = (tests_saved(line) + PROOF_SHARE) * p;

    /* The exponent has at most 1.04 times the bits estimated, and must end inside the test. */
    bounds->rides = search->may_ride && 1.05 * bits + 2 < p && ride_cost(bits, costs) < bits;
    double stage1 = bits, stage2 = 0;
    if (bounds->rides) {
        stage1 = ride_cost(bits, costs);
        value -= bits;
    }
    struct prime_range range = bounds_range(bounds, line);
    struct scheme scheme;
    if (range.start < range.end)
        stage2 = scheme_choose(&scheme, costs, &range, range_origin(&range)) / costs->square;

    bounds->stage1_work = (uint64_t)ceil(stage1);
    bounds->stage2_work = (uint64_t)ceil(stage2);
    return bounds_chance(bounds, line) * value - stage1 - stage2;
}

static void try_bounds(struct search *search, unsigned b1_index, unsigned ratio_index)
{
    const struct workline *line = search->line;
    struct bounds bounds = {line->b1 ? line->b1 : round_number(b1_index), line->b2};
    if (!line->b2)
        bounds.b2 = bounds_range(&bounds, line).start * round_number(ratio_index);
    if (line->b2 == 1) /* which is how Prime95 asks for stage 1 alone */
        bounds.b2 = bounds.b1;
    bounds.b2 = MIN(bounds.b2, PM1_MAX_B2);
    bounds.b1 = MIN(bounds.b1, bounds.b2);

    double gain = appraise(&bounds, search);
    if (gain > search->best_gain) {
        search->best = bounds;
        search->best_gain = gain;
        search->b1_index = b1_index;
        search->ratio_index = ratio_index;
    }
}

double bounds_choose(struct bounds *bounds, const struct workline *line, const struct costs *costs,
                     bool may_ride)
{
    struct search search = {line, costs, may_ride, .best_gain = -INFINITY};
    try_bounds(&search, LOWEST_B1, USUAL_RATIO);

    /* The gain has one broad peak, so B1 and the ratio of B2 to it can be improved in turn. */
    for (int round = 0; round < ROUNDS; round++) {
        for (unsigned i = LOWEST_B1; !line->b1 && round_number(i) <= PM1_MAX_B1; i++)
            try_bounds(&search, i, search.ratio_index);
        for (unsigned i = LOWEST_RATIO; !line->b2 && i <= HIGHEST_RATIO; i++)
            try_bounds(&search, search.b1_index, i);
    }
    *bounds = search.best;
    return search.best_gain * costs->square;
}
