#include "gpu/pm1/bounds.h"

#include <math.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/number/chance.h"
#include "gpu/pm1/exponent.h"
#include "gpu/pm1/ride.h"
#include "gpu/pm1/scan.h"

#define PROOF_SHARE 0.036 /* what a proof and its certification add to a test */

/* A bit of stage 1 takes a squaring from 3, about 0.2 on a test, and 1.2 from a kept y. So it pays
 * to go on from a y that has come this share of the way. */
#define WORTH_EXTENDING (1 / 6.0)
#define WORTH_MISSING_A_RIDE (5 / 6.0)

/* Indexes into the round numbers. */
enum { PER_DECADE = 10, LOWEST_B1 = 2 * PER_DECADE, LOWEST_RATIO = PER_DECADE };
enum { USUAL_RATIO = 15, HIGHEST_RATIO = 9 * PER_DECADE, ROUNDS = 3 };

struct search {
    const struct workline *line;
    const struct costs *costs;
    bool may_ride;
    double least_value; /* of a factor, in squarings */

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
    uint64_t covered = MAX(bounds->b1, bounds->kept_b2);
    return (struct prime_range){MAX(line->b2_start, covered), bounds->b2, USUAL_MULTIPLIER};
}

static double chance(const struct workline *line, uint64_t b1, uint64_t b2)
{
    double bits = line->factored_bits ? line->factored_bits : workline_target_bits(line->exponent);
    return pm1_chance(line->exponent, bits, b1, b2);
}

/* A start for stage 2 means that an earlier run went up to there. What two runs can both find is
 * what one to the lower of each bound can. */
double bounds_chance(const struct bounds *bounds, const struct workline *line)
{
    uint64_t start = bounds_range(bounds, line).start;
    double earlier = 0;
    if (start > bounds->b1)
        earlier = chance(line, bounds->b1, start);
    if (bounds->tried_b1)
        earlier = fmax(earlier, chance(line, MIN(bounds->tried_b1, bounds->b1),
                                       MIN(bounds->tried_b2, bounds->b2)));
    return fmax(0, (chance(line, bounds->b1, bounds->b2) - earlier) / (1 - earlier));
}

/* A 2 dates from when every test was done twice. Now that proofs spare most second tests, the other
 * programs take it for 1.3. */
static double tests_saved(const struct workline *line)
{
    if (line->tests_saved == 2)
        return 1.3;
    return line->tests_saved > 0 ? line->tests_saved : 1;
}

/* What the legs that do not start from 3 cost, in squarings. */
static double later_legs_cost(uint64_t span, const struct costs *costs)
{
    if (span == 0)
        return 0;
    double leg_bits = (double)MIN(span, LATER_LEG_MAX) / M_LN2;
    return (double)span / M_LN2 * (1 + ride_cost(leg_bits, costs) / leg_bits);
}

/* Fills in the rest from b1 and b2, and returns the expected gain in squarings. */
static double appraise(struct bounds *bounds, const struct search *search)
{
    const struct workline *line = search->line;
    const struct costs *costs = search->costs;
    double p = (double)line->exponent;
    uint64_t first_leg = bounds->kept_b1 ? 0 : stage1_leg_end(0, bounds->b1);
    uint64_t later_legs = bounds->b1 - bounds->kept_b1 - first_leg;
    double bits = first_leg ? (double)first_leg / M_LN2 + log2(2 * p) : 0;
    double value = fmax((tests_saved(line) + PROOF_SHARE) * p, search->least_value);

    /* The exponent has at most 1.04 times the bits estimated, and must end inside the test. */
    bounds->rides =
        search->may_ride && !later_legs && 1.05 * bits + 2 < p && ride_cost(bits, costs) < bits;
    double stage1 = bits + later_legs_cost(later_legs, costs), stage2 = 0;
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
    if (!line->b2) {
        uint64_t ratio = round_number(ratio_index);
        bounds.b2 = MIN(bounds_range(&bounds, line).start, PM1_MAX_B2 / ratio + 1) * ratio;
    }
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

/* Whoever names a B1 for P-1 alone may want a factor for its own sake. It is then worth at least
 * what makes the last tenth of that stage 1 pay, and stage 2 should go as far as that pays too. */
static void value_factor_by_b1(struct search *search)
{
    const struct bounds *best = &search->best;
    const uint64_t lower = best->b1 - best->b1 / 10;
    const double more_chance =
        chance(search->line, best->b1, best->b2) - chance(search->line, lower, best->b2);
    if (more_chance <= 0)
        return;
    search->least_value = (double)(best->b1 - lower) / M_LN2 / more_chance;
    search->best_gain = appraise(&search->best, search);
}

/* It stops a decade past the best. */
static void improve_ratio(struct search *search)
{
    if (search->line->type == WORK_PM1 && search->line->b1)
        value_factor_by_b1(search);
    for (unsigned i = LOWEST_RATIO; i <= MIN(search->ratio_index + PER_DECADE, HIGHEST_RATIO); i++)
        try_bounds(search, search->b1_index, i);
}

double bounds_choose(struct bounds *bounds, const struct workline *line, const struct costs *costs,
                     bool may_ride)
{
    struct search search = {line, costs, may_ride, .best_gain = -INFINITY};
    try_bounds(&search, LOWEST_B1, USUAL_RATIO);

    /* The gain has one broad peak, so B1 and the ratio of B2 to it can be improved in turn. */
    for (int round = 0; round < ROUNDS; round++) {
        for (unsigned i = LOWEST_B1; !line->b1 && round_number(i) <= FIRST_LEG_MAX; i++)
            try_bounds(&search, i, search.ratio_index);
        if (!line->b2)
            improve_ratio(&search);
    }
    *bounds = search.best;
    return search.best_gain * costs->square;
}

bool bounds_build_on(struct bounds *bounds, const struct shelf_label *kept,
                     const struct workline *line, const struct costs *costs)
{
    if (!kept->is_imported && bounds->b1 <= kept->b1 && bounds->b2 <= kept->b2)
        return false;
    double share = (double)kept->b1 / (double)bounds->b1;
    if (share < (bounds->rides ? WORTH_MISSING_A_RIDE : WORTH_EXTENDING))
        return false;

    if (kept->b1 > bounds->b1) {
        struct workline raised = *line;
        raised.b1 = kept->b1;
        if (line->b2)
            raised.b2 = MAX(line->b2, kept->b1);
        bounds_choose(bounds, &raised, costs, false);
    }
    bounds->kept_b1 = kept->b1;
    if (bounds->b1 == kept->b1 && kept->b2 > kept->b1 && kept->b2 >= line->b2_start) {
        bounds->kept_b2 = kept->b2;
        bounds->b2 = MAX(bounds->b2, kept->b2);
    }
    appraise(bounds, &(struct search){line, costs});
    return true;
}
