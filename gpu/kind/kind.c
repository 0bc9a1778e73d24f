#include "gpu/kind/kind.h"

struct ring_options work_ring_options(const struct work_settings *settings, bool worth_tuning)
{
    const enum tuning unasked = worth_tuning && !settings->bench ? TUNE_MEANWHILE : TUNE_NEVER;
    return (struct ring_options){.transform = settings->transform,
                                 .tune = settings->tune_first ? TUNE_FIRST : unasked,
                                 .shape = settings->shape};
}
