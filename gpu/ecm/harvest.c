#include "gpu/ecm/harvest.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"
#include "gpu/ecm/splitter.h"
#include "gpu/number/numbers.h"
#include "gpu/number/parts.h"
#include "gpu/residue/mersenne.h"
#include "protocol/divisor.h"
#include "protocol/product.h"

struct harvest *harvest_new(const struct workline *line, const struct sigmas *sigmas)
{
    struct harvest *harvest = memory_new(1, sizeof *harvest);
    harvest->line = *line;
    harvest->sigmas = *sigmas;
    harvest->values = numbers_make(HARVEST_VALUES * sigmas->count);
    return harvest;
}

void harvest_free(void *data)
{
    struct harvest *harvest = data;
    numbers_release(harvest->values, HARVEST_VALUES * harvest->sigmas.count);
    free(harvest);
}

static mpz_ptr value_of(const struct harvest *harvest, size_t v, size_t i)
{
    return harvest->values[v * harvest->sigmas.count + i];
}

void harvest_take(struct harvest *harvest, size_t i, struct curve *curve)
{
    mpz_swap(value_of(harvest, HARVEST_Z, i), curve->z);
    mpz_swap(value_of(harvest, HARVEST_PRODUCT, i), curve->product);
    mpz_set_ui(value_of(harvest, HARVEST_COVERED, i), curve->covered);
}

void harvest_take_early(struct harvest *harvest, const struct curve *curves)
{
    harvest->is_early = true;
    for (size_t i = 0; i < harvest->sigmas.count; i++) {
        mpz_set(value_of(harvest, HARVEST_Z, i), curves[i].z);
        mpz_set_ui(value_of(harvest, HARVEST_PRODUCT, i), 1);
    }
}

/* The z's and the products lie first. */
static size_t residue_count(const struct harvest *harvest)
{
    return HARVEST_COVERED * harvest->sigmas.count;
}

static void take_gcd(struct parts *parts, const struct harvest *harvest)
{
    mpz_t product;
    mpz_init_set_ui(product, 1);
    for (size_t i = 0; i < residue_count(harvest); i++) {
        mpz_mul(product, product, harvest->values[i]);
        mersenne_reduce(product, harvest->line.exponent);
    }
    parts_of_gcd(parts, product, &harvest->line);
    mpz_clear(product);
}

/* Afterwards each value has either all of a part or none of it. */
static void cut_by_curves(struct parts *parts, const struct harvest *harvest)
{
    mpz_t divisor;
    mpz_init(divisor);
    for (size_t k = 0; k < parts->count; k++) {
        for (size_t i = 0; i < residue_count(harvest); i++) {
            mpz_gcd(divisor, harvest->values[i], parts->part[k]);
            parts_cut(parts, k, divisor);
        }
    }
    mpz_clear(divisor);
}

/* Whether the one part is the very number that was to be factored. */
static bool is_whole_number(const struct parts *parts, const struct workline *line)
{
    if (parts->count != 1)
        return false;
    mpz_t product;
    mpz_init(product);
    factors_product(product, workline_known_factors(line));
    mpz_mul(product, product, parts->part[0]);
    const bool is_whole = mersenne_is_congruent(product, 0, line->exponent);
    mpz_clear(product);
    return is_whole;
}

/* As a set, with bit k for part k. */
static uint64_t parts_in(const mpz_t value, const struct parts *parts, uint64_t among)
{
    uint64_t set = 0;
    for (size_t k = 0; k < parts->count; k++)
        if ((among >> k & 1) && mpz_divisible_p(value, parts->part[k]))
            set |= UINT64_C(1) << k;
    return set;
}

/* Of two sets: by the highest member, and then by their count. */
static bool is_better(uint64_t set, uint64_t other)
{
    if (set == 0 || other == 0 || __builtin_clzll(set) != __builtin_clzll(other))
        return set > other;
    return __builtin_popcountll(set) > __builtin_popcountll(other);
}

/* Of the curves that have the largest part that is left, credits the one that has the most, and
 * returns those. The largest matters most, so it is never the one for which no find is left. */
static uint64_t credit_curve(struct find *find, const struct harvest *harvest,
                             const struct parts *parts, uint64_t left)
{
    uint64_t best = 0;
    for (size_t i = 0; i < harvest->sigmas.count; i++) {
        const uint64_t early = parts_in(value_of(harvest, HARVEST_Z, i), parts, left);
        const uint64_t all = early | parts_in(value_of(harvest, HARVEST_PRODUCT, i), parts, left);
        if (!is_better(all, best))
            continue;
        best = all;
        find->sigma = harvest->sigmas.first + i;
        find->covered = mpz_get_ui(value_of(harvest, HARVEST_COVERED, i));
        find->stage = all == early ? 1 : 2;
    }
    for (size_t k = 0; k < parts->count; k++)
        if (best >> k & 1)
            parts_list(find->factors, parts->part[k], harvest->line.exponent);
    return best;
}

/* A search for the finds of a harvest. */
struct search {
    const struct harvest *harvest;
    struct finds finds;
    char others[RESULT_FACTORS_MAX]; /* the factors for which no find was left */
};

static void credit_curves(struct search *search, const struct parts *parts)
{
    struct finds *finds = &search->finds;
    uint64_t left = UINT64_MAX;
    while (finds->count < WORK_MAX_RESULTS) {
        struct find *find = &finds->at[finds->count];
        left &= ~credit_curve(find, search->harvest, parts, left);
        if (!*find->factors)
            break;
        finds->count++;
    }
    for (size_t k = 0; k < parts->count; k++)
        if (left >> k & 1)
            parts_list(search->others, parts->part[k], search->harvest->line.exponent);
}

static void search_finds(void *data)
{
    struct search *search = data;
    const struct harvest *harvest = search->harvest;
    struct parts parts;
    take_gcd(&parts, harvest);
    cut_by_curves(&parts, harvest);
    parts_split(&parts, splitter_find, &harvest->line.exponent);
    parts_sort(&parts);
    if (!is_whole_number(&parts, &harvest->line))
        credit_curves(search, &parts);
    parts_clear(&parts);
}

static bool finds_agree(const struct finds *f, const struct finds *g)
{
    if (f->count != g->count)
        return false;
    for (size_t i = 0; i < f->count; i++) {
        const struct find *a = &f->at[i], *b = &g->at[i];
        if (a->sigma != b->sigma || a->stage != b->stage || strcmp(a->factors, b->factors) != 0)
            return false;
    }
    return true;
}

/* Only a second run can show that the first has missed nothing. They go side by side. */
void harvest_run(void *data)
{
    struct harvest *harvest = data;
    struct search *searches = memory_new(2, sizeof *searches);
    for (unsigned tries = 1;; tries++) {
        searches[0] = searches[1] = (struct search){harvest};
        struct task *twin = task_start(search_finds, &searches[1]);
        search_finds(&searches[0]);
        task_join(twin);
        if (finds_agree(&searches[0].finds, &searches[1].finds))
            break;
        product_note_fault("a GCD", tries);
    }
    harvest->finds = searches[0].finds;
    if (*searches[0].others)
        log_notice("M%" PRIu64 " has more factors than one job can report: %s",
                   harvest->line.exponent, searches[0].others);
    free(searches);
}
