#include "gpu/checked/pace.h"

#include <math.h>

void pace_record(struct pace *pace, uint64_t squarings, double seconds)
{
    if (pace->seconds > 120) {
        pace->seconds /= 2;
        pace->squarings /= 2;
    }
    pace->seconds += seconds;
    pace->squarings += (double)squarings;
}

double pace_seconds_each(const struct pace *pace)
{
    return pace->squarings > 0 ? pace->seconds / pace->squarings : 0;
}

uint64_t pace_batch(const struct pace *pace, double seconds)
{
    /* fmin passes over the NaN of a pace that is still all zeros. */
    return (uint64_t)fmax(1, pace->squarings * fmin(seconds / pace->seconds, 64));
}
