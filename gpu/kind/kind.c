#include "gpu/kind/kind.h"

double work_squaring_seconds(uint64_t exponent, double squarings)
{
    /* A middling card takes 400 us at 140M bits. */
    return 400e-6 / 140e6 * (double)exponent * squarings;
}

struct ring_options work_ring_options(const struct work_settings *settings, bool worth_tuning)
{
    const enum tuning unasked = worth_tuning && !settings->bench ? TUNE_MEANWHILE : TUNE_NEVER;
    return (struct ring_options){.transform = settings->transform,
                                 .tune = settings->tune_first ? TUNE_FIRST : unasked,
                                 .shape = settings->shape};
}
