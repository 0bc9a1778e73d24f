/* clock.h: time that setting the date does not move. */
#pragma once

double clock_seconds(void);
void clock_sleep(double seconds);
