#include "daemon/config/hours.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

/* Reads "6", "06" or "06:30", and moves past it. Returns the minutes since midnight, or -1. */
static int read_time(const char **text)
{
    char *end = NULL;
    *text += strspn(*text, BLANKS);
    if (!isdigit((unsigned char)**text))
        return -1;
    const long hour = strtol(*text, &end, 10);
    long minute = 0;
    if (*end == ':') {
        if (strspn(end + 1, "0123456789") != 2)
            return -1;
        minute = strtol(end + 1, &end, 10);
    }
    *text = end + strspn(end, BLANKS);
    if (hour > 24 || minute > 59 || 60 * hour + minute > MINUTES_A_DAY)
        return -1;
    return (int)(60 * hour + minute);
}

/* Reads "FROM-TO", and moves past it. Returns whether it was one. */
static bool read_period(const char **text, bool is_on[MINUTES_A_DAY])
{
    const int from = read_time(text);
    if (from < 0 || **text != '-')
        return false;
    *text += 1;
    int to = read_time(text);
    if (to < 0)
        return false;
    if (to < from) /* over midnight */
        to += MINUTES_A_DAY;
    for (int minute = from; minute < to; minute++)
        is_on[minute % MINUTES_A_DAY] = true;
    return to > from;
}

int setting_hours(const struct setting *setting, const char *text, void *field, struct error *err)
{
    (void)setting;
    bool is_on[MINUTES_A_DAY] = {false};
    for (const char *rest = text; *rest; rest += strspn(rest, "," BLANKS))
        if (!read_period(&rest, is_on))
            return error_set(err, ERROR_INPUT,
                             "\"%.64s\" is not a list of periods such as 22:00-06:30, 12-13", text);
    struct hours *hours = field;
    for (size_t minute = 0; minute < MINUTES_A_DAY; minute++)
        hours->off_before[minute + 1] = hours->off_before[minute] + (*text && !is_on[minute]);
    return 0;
}

double time_of_day(time_t date)
{
    struct tm local;
    localtime_r(&date, &local);
    return 3600 * local.tm_hour + 60 * local.tm_min + local.tm_sec;
}

static size_t minute_of(double now)
{
    return (size_t)(now / 60) % MINUTES_A_DAY;
}

bool hours_include(const struct hours *hours, double now)
{
    return hours->off_before[minute_of(now) + 1] == hours->off_before[minute_of(now)];
}

/* The seconds of work from midnight to the start of the minute. */
static double work_before(const struct hours *hours, size_t minute)
{
    return 60.0 * (double)(minute - hours->off_before[minute]);
}

/* The time of day at which so much work is done since midnight: above 0, and at most a day's. */
static double time_after_work(const struct hours *hours, double work_seconds)
{
    size_t before = 0, after = MINUTES_A_DAY;
    while (after - before > 1) {
        const size_t middle = (before + after) / 2;
        if (work_before(hours, middle) < work_seconds)
            before = middle;
        else
            after = middle;
    }
    return 60.0 * (double)before + work_seconds - work_before(hours, before);
}

double hours_stretch(const struct hours *hours, double now, double work_seconds)
{
    if (!hours->off_before[MINUTES_A_DAY] || work_seconds <= 0)
        return work_seconds;
    double since_midnight = work_before(hours, minute_of(now)) + work_seconds;
    if (hours_include(hours, now))
        since_midnight += fmod(now, 60);
    const double daily = work_before(hours, MINUTES_A_DAY);
    const double days = ceil(since_midnight / daily) - 1;
    return 86400 * days + time_after_work(hours, since_midnight - days * daily) - now;
}

double hours_share(const struct hours *hours)
{
    return work_before(hours, MINUTES_A_DAY) / 86400;
}
