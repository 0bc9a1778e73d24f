#include "gpu/kind/kind.h"

#include <math.h>
#include <sys/param.h>

#define LARGEST_RESERVE (4ull << 30)
#define HOST_MEMORY (1ull << 30) /* the default where the device's memory is the host's */

enum work_state work_state_after(int rc)
{
    if (rc < 0)
        return WORK_FAILED;
    return rc > 0 ? WORK_DONE : WORK_RUNNING;
}

double work_squaring_seconds(uint64_t exponent, double squarings)
{
    /* A middling card takes 400 us at 140M bits. */
    return 400e-6 / 140e6 * (double)exponent * squarings;
}

struct ring_options work_ring_options(const struct work_settings *settings, bool worth_tuning)
{
    struct ring_options options = {
        .transform = settings->transform,
        .in_convoy = settings->shares_card,
        .shape = settings->shape,
    };
    if (settings->tuning == WORK_TUNES_FIRST)
        options.tune = TUNE_FIRST;
    else if (settings->tuning == WORK_TUNES_IF_LONG && worth_tuning)
        options.tune = TUNE_MEANWHILE;
    return options;
}

uint64_t work_usable_memory(const struct work_setup *setup, const struct ring *ring)
{
    return work_memory_on(setup, ring_length(ring) > 0 ? setup->device : NULL);
}

uint64_t work_memory_on(const struct work_setup *setup, const struct device *device)
{
    uint64_t limit = setup->settings.memory;
    if (!limit && (!device || device->info.shares_memory))
        limit = HOST_MEMORY;
    if (!device)
        return limit;

    /* The rest is for the driver, a display, and jobs that have halted for this one. */
    uint64_t most = device->info.memory - MIN(device->info.memory / 12, LARGEST_RESERVE);
    return limit ? MIN(limit, most) : most;
}

double work_fraction_saved(const struct work_progress *progress)
{
    return fmax(progress->fraction - progress->fraction_in_hand, 0);
}

double work_seconds_per_curve(const struct work_progress *progress)
{
    return progress->stage1_seconds_per_curve + progress->stage2_seconds_per_curve;
}
