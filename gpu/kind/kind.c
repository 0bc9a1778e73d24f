#include "gpu/kind/kind.h"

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
