#include "gpu/tf/audit.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/tf/factors.h"

static unsigned survivors_of(const struct tf_batch *batch, unsigned tile)
{
    return ((const uint *)(batch + 1))[tile] - (batch->serial << TF_COUNT_BITS);
}

/* Allows twice the error of Mertens' product, and seven deviations of a Poisson count, which
 * varies more than a sieve's does. */
static int check_count(const struct tf_plan *plan, double survivors, double length,
                       struct error *err)
{
    double due = length * plan->density;
    if (fabs(survivors - due) <= 0.02 * due + 7 * sqrt(due) + 4 && survivors <= length)
        return 0;
    return error_set(err, ERROR_DEVICE, "the sieve left %.0f of %.0f candidates, not about %.0f",
                     survivors, length, due);
}

static int check_counts(const struct tf_plan *plan, const struct tf_batch *batch,
                        unsigned run_count, struct error *err)
{
    double survivors = 0, candidates = 0;
    for (unsigned r = 0; r < run_count; r++) {
        unsigned tile = r * plan->shape.run_tiles;
        for (unsigned at = 0; at < batch->runs[r].length; at += plan->tile_bits) {
            unsigned count = survivors_of(batch, tile++);
            if (count >> TF_COUNT_BITS)
                return error_set(err, ERROR_DEVICE, "part of a launch was not run");
            if (check_count(plan, count, MIN(batch->runs[r].length - at, plan->tile_bits), err) < 0)
                return -1;
            survivors += count;
        }
        candidates += batch->runs[r].length;
    }
    return check_count(plan, survivors, candidates, err);
}

/* A sieve that is out of step leaves the right number of survivors, but strikes primes. */
static int check_struck(const struct tf_plan *plan, const struct tf_run *run,
                        const struct tf_sample *sample, struct error *err)
{
    for (unsigned bit = 0; bit < 32 && sample->struck_at + bit < run->length; bit++)
        if (sample->struck >> bit & 1 &&
            wide_is_prime(tf_plan_candidate(plan, run, sample->struck_at + bit)))
            return error_set(err, ERROR_DEVICE, "the sieve struck out a prime");
    return 0;
}

static int check_residue(const struct tf_plan *plan, const struct tf_run *run,
                         const struct tf_sample *sample, struct error *err)
{
    const __int128 f = (__int128)tf_plan_candidate(plan, run, sample->residue_at);
    const __int128 x = sample->residue[0] + sample->residue[1] * ((__int128)1 << TF_SAMPLE_SHIFT);
    const int64_t p = (int64_t)plan->range.exponent;
    if ((x - (__int128)wide_power_of_two(plan->tester->montgomery_bits ? -p : p, f)) % f == 0)
        return 0;
    return error_set(err, ERROR_DEVICE, "the %s kernel computed a wrong residue",
                     plan->tester->name);
}

static int check_samples(const struct tf_plan *plan, const struct tf_batch *batch,
                         unsigned run_count, struct error *err)
{
    const unsigned run_tiles = plan->shape.run_tiles;
    for (unsigned i = 0, tile = batch->first_sampled; tile < run_count * run_tiles;
         i++, tile += batch->sample_spacing) {
        const struct tf_run *run = &batch->runs[tile / run_tiles];
        if (tile % run_tiles * plan->tile_bits >= run->length)
            continue;
        if ((survivors_of(batch, tile) && check_residue(plan, run, &batch->samples[i], err) < 0) ||
            (i % 8 == 0 && check_struck(plan, run, &batch->samples[i], err) < 0))
            return -1;
    }
    return 0;
}

static int check_hits(const struct tf_plan *plan, const struct tf_batch *batch, unsigned run_count,
                      struct error *err)
{
    if (batch->hit_count > TF_MAX_HITS)
        return error_set(err, ERROR_DEVICE, "one launch found %u factors, and has room for %d",
                         batch->hit_count, TF_MAX_HITS);
    for (const struct tf_hit *hit = batch->hits; hit < batch->hits + batch->hit_count; hit++)
        if (hit->run >= run_count || hit->at >= batch->runs[hit->run].length ||
            !tf_divides(plan->range.exponent,
                        tf_plan_candidate(plan, &batch->runs[hit->run], hit->at)))
            return error_set(err, ERROR_DEVICE, "the %s kernel found a false factor",
                             plan->tester->name);
    return 0;
}

int tf_audit(const struct tf_plan *plan, const struct tf_batch *batch, unsigned run_count,
             struct error *err)
{
    if (check_counts(plan, batch, run_count, err) < 0 ||
        check_samples(plan, batch, run_count, err) < 0)
        return -1;
    return check_hits(plan, batch, run_count, err);
}
