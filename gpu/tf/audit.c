#include "gpu/tf/audit.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/tf/factors.h"

/* Primality tests are slow, so only one spot check in so many has its word of the sieve tested. */
enum { STRUCK_SPACING = 8 };

/* A run, with the reports of its groups. The last run of a class may leave some of them no tile. */
struct run_report {
    const struct tf_run *run;
    const struct tf_tile_report *groups;
    unsigned tiles;
};

static struct run_report run_report(const struct tf_plan *plan, const struct tf_sheet *sheet,
                                    size_t r)
{
    return (struct run_report){&sheet->runs[r],
                               tf_tile_reports(sheet) + r * plan->constants.run_tiles,
                               howmany(sheet->runs[r].length, plan->tile_bits)};
}

/* Every word of the run and of the tables enters one of these sums once, as it was when it
 * was used. So one changed bit leaves that sum off by a power of two. */
static int check_sums(const struct tf_plan *plan, struct tf_table_totals totals, struct tf_lot lot,
                      struct run_report report, struct error *err)
{
    const uint32_t run_sum = TF_RUN_SUM(lot, *report.run);
    uint32_t table_sum = 0, phase_sum = 0;
    for (unsigned t = 0; t < plan->constants.run_tiles; t++) {
        const struct tf_tile_report *group = &report.groups[t];
        if (group->sieve.run_sum != run_sum || group->test.run_sum != run_sum)
            return error_set(err, ERROR_DEVICE, "part of a launch was not run as ordered");
        table_sum += group->sieve.table_sum;
        phase_sum += group->sieve.phase_sum;
    }

    bool tables_are_whole = table_sum == totals.primes_and_roots;
    for (unsigned t = 0; t < report.tiles; t++)
        if (report.groups[t].test.table_sum != totals.small_primes_and_drifts + phase_sum)
            tables_are_whole = false;
    if (!tables_are_whole)
        return error_set(err, ERROR_DEVICE, "the sieve's tables changed in device memory");
    return 0;
}

/* Allows twice the error of Mertens' product, and seven deviations of a Poisson count, which
 * varies more than a sieve's does. */
static int check_count(const struct tf_plan *plan, double survivors, double length,
                       struct error *err)
{
    const double due = length * plan->density;
    if (fabs(survivors - due) <= 0.02 * due + 7 * sqrt(due) + 4 && survivors <= length)
        return 0;
    return error_set(err, ERROR_DEVICE, "the sieve left %.0f of %.0f candidates, not about %.0f",
                     survivors, length, due);
}

static int check_counts(const struct tf_plan *plan, struct tf_lot lot, const struct tf_sheet *sheet,
                        struct error *err)
{
    double survivors = 0, candidates = 0;
    for (unsigned r = 0; r < lot.run_count; r++) {
        const struct run_report report = run_report(plan, sheet, r);
        for (unsigned t = 0; t < report.tiles; t++) {
            const unsigned count = report.groups[t].test.survivors;
            const unsigned length = MIN(report.run->length - t * plan->tile_bits, plan->tile_bits);
            if (check_count(plan, count, length, err) < 0)
                return -1;
            survivors += count;
        }
        candidates += report.run->length;
    }
    return check_count(plan, survivors, candidates, err);
}

/* A sieve that is out of step leaves the right number of survivors, but strikes primes. */
static int check_struck(const struct tf_plan *plan, const struct tf_run *run,
                        const struct tf_spot_check *spot, struct error *err)
{
    for (unsigned bit = 0; bit < 32 && spot->struck_at + bit < run->length; bit++) {
        const bool is_struck = spot->struck >> bit & 1;
        if (is_struck && wide_is_prime(tf_plan_candidate(plan, run, spot->struck_at + bit)))
            return error_set(err, ERROR_DEVICE, "the sieve struck out a prime");
    }
    return 0;
}

static int check_residue(const struct tf_plan *plan, const struct tf_run *run,
                         const struct tf_spot_check *spot, struct error *err)
{
    const __int128 f = (__int128)tf_plan_candidate(plan, run, spot->residue_at);
    const __int128 x = spot->residue[0] + spot->residue[1] * ((__int128)1 << TF_RESIDUE_SHIFT);
    const int64_t p = (int64_t)plan->range.exponent;
    const int64_t power = plan->tester->arithmetic == TRANSFORM_FP64 ? p : -p;
    if ((x - (__int128)wide_power_of_two(power, f)) % f == 0)
        return 0;
    return error_set(err, ERROR_DEVICE, "the %s kernel computed a wrong residue",
                     plan->tester->name);
}

static int check_spots(const struct tf_plan *plan, struct tf_lot lot, const struct tf_sheet *sheet,
                       struct error *err)
{
    const unsigned run_tiles = plan->constants.run_tiles, groups = lot.run_count * run_tiles;
    for (unsigned group = lot.first_checked; group < groups; group += lot.check_spacing) {
        const struct run_report report = run_report(plan, sheet, group / run_tiles);
        const unsigned t = group % run_tiles, i = group / lot.check_spacing;
        if (t >= report.tiles)
            continue;
        const struct tf_spot_check *spot = &sheet->spot_checks[i];
        if (report.groups[t].test.survivors && check_residue(plan, report.run, spot, err) < 0)
            return -1;
        if (i % STRUCK_SPACING == 0 && check_struck(plan, report.run, spot, err) < 0)
            return -1;
    }
    return 0;
}

static bool is_true_hit(const struct tf_plan *plan, struct tf_lot lot, const struct tf_sheet *sheet,
                        struct tf_hit hit)
{
    if (hit.run >= lot.run_count || hit.at >= sheet->runs[hit.run].length)
        return false;
    return tf_divides(plan->range.exponent, tf_plan_candidate(plan, &sheet->runs[hit.run], hit.at));
}

static int check_hits(const struct tf_plan *plan, struct tf_lot lot, const struct tf_sheet *sheet,
                      struct error *err)
{
    if (sheet->hit_count > TF_MAX_HITS)
        return error_set(err, ERROR_DEVICE, "one launch found %u factors, and has room for %d",
                         sheet->hit_count, TF_MAX_HITS);
    uint32_t sum = 0;
    for (unsigned i = 0; i < sheet->hit_count; i++) {
        if (!is_true_hit(plan, lot, sheet, sheet->hits[i]))
            return error_set(err, ERROR_DEVICE, "the %s kernel found a false factor",
                             plan->tester->name);
        sum += TF_HIT_SUM(sheet->hits[i]);
    }
    if (sum != sheet->hit_sum)
        return error_set(err, ERROR_DEVICE, "the list of factors changed in device memory");
    return 0;
}

int tf_audit(const struct tf_plan *plan, struct tf_table_totals totals, struct tf_lot lot,
             const struct tf_sheet *sheet, struct error *err)
{
    for (unsigned r = 0; r < lot.run_count; r++)
        if (check_sums(plan, totals, lot, run_report(plan, sheet, r), err) < 0)
            return -1;
    if (check_counts(plan, lot, sheet, err) < 0)
        return -1;
    if (check_spots(plan, lot, sheet, err) < 0)
        return -1;
    return check_hits(plan, lot, sheet, err);
}
