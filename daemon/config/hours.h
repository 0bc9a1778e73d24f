/* hours.h: the times of day at which a GPU may work, by the local clock. */
#pragma once

#include <stdbool.h>
#include <time.h>

#include "daemon/config/setting.h"

enum { MINUTES_A_DAY = 24 * 60 };

struct hours {
    /* How many of the minutes before each one are off. All zeros is the whole day. */
    unsigned short off_before[MINUTES_A_DAY + 1];
};

/* struct hours, from "22:00-06:30, 12-13". Empty is the whole day. */
setting_reader setting_hours;

/* The seconds since midnight on the local clock. */
double time_of_day(time_t date);

/* In the rest, `now` is a time of day. A day is taken to have 24 hours. */
bool hours_include(const struct hours *hours, double now);

/* How long it takes from now to do so many seconds of work. */
double hours_stretch(const struct hours *hours, double now, double work_seconds);

/* How much of the day they are, above 0 and up to 1. */
double hours_share(const struct hours *hours);
