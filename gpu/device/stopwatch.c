#include "gpu/device/stopwatch.h"

#include "base/clock.h"

static _Thread_local double uncounted;

double stopwatch_seconds(void)
{
    return clock_seconds() - uncounted;
}

void stopwatch_turn_back(double reading)
{
    uncounted = clock_seconds() - reading;
}
