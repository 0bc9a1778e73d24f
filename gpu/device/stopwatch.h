/* stopwatch.h: a clock for timing work. It stands still while its thread builds a kernel, which
 * takes seconds the first time and tells nothing of the work's speed. Each thread has its own. */
#pragma once

double stopwatch_seconds(void);

/* For a launcher: the time since that reading does not count. */
void stopwatch_turn_back(double reading);
