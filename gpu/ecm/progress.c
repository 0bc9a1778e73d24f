#include "gpu/ecm/progress.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

#include "gpu/ecm/bounds.h"
#include "gpu/ecm/state.h"
#include "gpu/number/gcd.h"

/* The time of stage 2 against that of stage 1, at a B2 that was chosen. */
static const double usual_stage2 = 0.4;

/* Stage 1 takes about 8 products a bit, and stage 2 grows as the square root of its span. */
static const double squarings_a_bound = 8 * M_LOG2E, squarings_a_root = 60;

/* Of all its curves together, for a middling card. */
static const double bits_to_fill_card = 4e6;

/* The time of stage 2 against that of stage 1. It is a constant of the line, so that the fraction
 * of a job never falls. */
static double stage2_ratio(const struct workline *line)
{
    if (ecm_b2_is_open(line))
        return usual_stage2;
    if (!ecm_has_stage2(line))
        return 0;
    const double squarings = squarings_a_root * sqrt((double)(line->b2 - line->b1));
    return squarings / (squarings_a_bound * (double)line->b1);
}

static double seconds_for_curves(const struct workline *line, double curves)
{
    const double each = squarings_a_bound * (double)line->b1 * (1 + stage2_ratio(line));
    return work_squaring_seconds(line->exponent, curves * each);
}

double ecm_nominal_seconds(const struct workline *line)
{
    const double full_card = bits_to_fill_card / (double)line->exponent;
    return seconds_for_curves(line, fmax((double)line->curves, full_card));
}

double ecm_nominal_seconds_on_cpu(const struct workline *line)
{
    return seconds_for_curves(line, (double)line->curves);
}

static bool has_stage2(const struct ecm *job)
{
    return job->b2 ? job->b2 > ecm_line(job)->b1 : ecm_has_stage2(ecm_line(job));
}

/* These four are fractions of the crop in hand. A checkpoint holds only what is verified. */
static double stage1_verified(const struct ecm *job)
{
    if (job->curves)
        return 1;
    return (double)job->crop.reached / (double)ecm_line(job)->b1;
}

static double stage2_verified(const struct ecm *job)
{
    const uint64_t b1 = ecm_line(job)->b1;
    if (!job->curves || job->b2 == b1)
        return 0;
    double covered = 0;
    for (size_t i = 0; i < job->crop.sigmas.count; i++)
        covered += (double)(MIN(job->curves[i].covered, job->b2) - b1);
    return covered / (double)(job->b2 - b1) / (double)job->crop.sigmas.count;
}

static double stage1_done(const struct ecm *job)
{
    return job->stage1 ? ecm_stage1_fraction(job->stage1) : stage1_verified(job);
}

static double stage2_done(const struct ecm *job)
{
    return job->stage2 ? ecm_stage2_fraction(job->stage2) : stage2_verified(job);
}

static void describe(const struct ecm *job, struct work_progress *progress)
{
    const struct workline *line = ecm_line(job);
    const uint64_t wanted = job->wanted ? job->wanted : line->curves;
    const uint64_t curve = MIN(ecm_curves_run(job) + 1, wanted);
    const bool is_past_stage1 = job->curves || ecm_curves_run(job) == wanted;

    /* PrimeNet takes ten characters. */
    snprintf(progress->stage, sizeof progress->stage, "C%" PRIu64 "S%d", MIN(curve, 9999999),
             is_past_stage1 && has_stage2(job) ? 2 : 1);
    struct text b2 = {""};
    if (job->b2 > line->b1)
        b2 = text_printf(" B2=%" PRIu64, job->b2);
    struct text crop = {""};
    if (job->crop.sigmas.count > 0 && *job->arithmetic)
        crop = text_printf(", %zu at once in %s", job->crop.sigmas.count, job->arithmetic);
    snprintf(progress->detail, sizeof progress->detail, "B1=%" PRIu64 "%s, %" PRIu64 " of %s%s",
             line->b1, b2.chars, job->done, text_count(wanted, "curve").chars, crop.chars);
}

void ecm_progress(const void *data, struct work_progress *progress)
{
    const struct ecm *job = data;
    *progress = (struct work_progress){
        .fraction = ecm_is_finished(job),
        .fft_length = job->fft_length,
        .stage1_seconds_per_curve = job->stage1_seconds,
        .stage2_seconds_per_curve = job->stage2_seconds,
        .errors = job->course.guard.errors,
    };
    describe(job, progress);
    if (ecm_is_finished(job) || job->wanted == 0)
        return;

    /* The curves that each stage has yet to take. */
    const double left = (double)(job->wanted - ecm_curves_run(job));
    const double crop = (double)job->crop.sigmas.count, ratio = stage2_ratio(ecm_line(job));
    const double left_over = leftovers_reached(&job->leftovers) / (double)ecm_line(job)->b1;
    const double in_stage1 = left - crop * stage1_done(job) - left_over;
    const double in_stage2 = left - crop * stage2_done(job);
    progress->fraction = 1 - (in_stage1 + ratio * in_stage2) / (1 + ratio) / (double)job->wanted;
    const double stage1_in_hand = stage1_done(job) - stage1_verified(job);
    const double stage2_in_hand = stage2_done(job) - stage2_verified(job);
    progress->fraction_in_hand =
        crop * (stage1_in_hand + ratio * stage2_in_hand) / (1 + ratio) / (double)job->wanted;
    progress->fraction_reportable = (double)job->done / (double)job->wanted;

    double stage1 = job->stage1_seconds, stage2 = job->stage2_seconds;
    if (stage1 == 0 && ratio > 0)
        stage1 = stage2 / ratio;
    if (stage2 == 0 && has_stage2(job))
        stage2 = stage1 * ratio;
    if (stage1 > 0)
        progress->seconds_left =
            in_stage1 * stage1 + in_stage2 * stage2 + gcd_seconds(ecm_line(job)->exponent);
}
