/* The time of a renewal is taken as a sum of two parts: the work of all a compute unit's waves, and
 * the path of one wave through the stages. The figures are fitted to timings on an H100. */
#include "gpu/residue/resident/estimate.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/residue/resident/footprint.h"

/* In operations: of a butterfly by its radix, and of each point in every stage, and in two of them.
 */
struct prices {
    double butterfly[MAX_MIDDLE_RADIX + 1];
    double point, first_point, core_point;
    double step_by_step; /* how many times slower a script is, if its values go through memory */
};

static const struct prices FP64_PRICES = {
    {0, 0, 4, 12, 16, 32, 36, 60, 52, 80, 84, 140, 96, 192, 148, 156, 144}, 24, 0, 0, 2.8};
static const struct prices M61_PRICES = {
    {0, 0, 12, 90, 48, 400, 220, 1100, 190, 800, 900, [16] = 800}, 70, 50, 60, 1.75};

static const double WORK_WEIGHT = 1.32, PATH_WEIGHT = 64, LONE_GROUP_PATH = 1.9;
static const double BARRIER = 340, POOLED_POINT = 6;

struct tally {
    const struct design *design;
    unsigned wave;
    double work, path;
};

static void add_stage(struct tally *tally, unsigned each_member, double price, unsigned barriers)
{
    const unsigned tasks = tally->design->members * each_member;
    const unsigned lanes = roundup(tasks, tally->wave);
    const unsigned laps = howmany(tasks, tally->design->threads);
    tally->work += price * lanes;
    tally->path += price * laps + BARRIER * barriers;
}

double estimate_product(const struct design *design, const struct device_info *device)
{
    const struct prices *prices = design->field == &fp64_field ? &FP64_PRICES : &M61_PRICES;
    const struct footprint footprint = footprint_of(device, design, USUAL_POOL);
    struct tally tally = {design, MAX(device->family->wave, 32)};
    for (enum stage stage = FIRST; stage < CORE; stage++) {
        const unsigned radix = design->radix[stage];
        const double point = prices->point + (stage == FIRST ? prices->first_point : 0);
        if (radix > 1)
            add_stage(&tally, design_points(design) / radix,
                      prices->butterfly[radix] + point * radix, stage == FIRST ? 2 : 1);
    }
    /* The last value of the pool is seldom used. */
    const unsigned core = design->radix[CORE], pooled = MAX(footprint.local_pool, 1) - 1;
    const double point = prices->point + prices->core_point + POOLED_POINT * pooled;
    add_stage(&tally, design_places(design), 2 * (prices->butterfly[core] + point * core), 0);

    const double path = tally.path * (design->residents == 1 ? LONE_GROUP_PATH : 1);
    const double time = WORK_WEIGHT * tally.work + PATH_WEIGHT * path / design->residents;
    if (footprint.spilled > MOST_SPILLED)
        return time / design->members * prices->step_by_step;
    return time / design->members * (1 + 2 * footprint.spilled);
}
