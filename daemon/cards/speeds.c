#include "daemon/cards/speeds.h"

#include <math.h>
#include <sys/param.h>

#include "gpu/work.h"

enum { SIZES_APART_MAX = 2 };

static const double seconds_to_start = 1e-3;

static double nominal_seconds(const struct speeds *speeds, const struct workline *line)
{
    const struct work_kind *kind = work_kind_of(line->type);
    if (speeds->are_of_cpu && kind->nominal_seconds_on_cpu)
        return seconds_to_start + kind->nominal_seconds_on_cpu(line);
    return seconds_to_start + kind->nominal_seconds(line);
}

static int paced_as(const struct workline *line)
{
    return (int)work_kind_of(line->type)->paced_as;
}

static int size_of(double nominal)
{
    int size = ilogb(nominal / seconds_to_start) / 2;
    return MIN(MAX(size, 0), SPEED_SIZES - 1);
}

/* The pace at the nearest size that has one, or 0. */
static double pace_near(const double pace[SPEED_SIZES], int size)
{
    for (int apart = 0; apart <= SIZES_APART_MAX; apart++) {
        if (size + apart < SPEED_SIZES && pace[size + apart] > 0)
            return pace[size + apart];
        if (size - apart >= 0 && pace[size - apart] > 0)
            return pace[size - apart];
    }
    return 0;
}

void speeds_learn(struct speeds *speeds, const struct workline *line, enum speed_manner manner,
                  double seconds)
{
    if (!isfinite(seconds) || seconds <= 0)
        return;
    const double nominal = nominal_seconds(speeds, line);
    double *pace = &speeds->pace[manner][paced_as(line)][size_of(nominal)];
    /* A geometric mean soon forgets one job that also built and tuned the kernels. */
    if (*pace > 0)
        *pace = sqrt(*pace * seconds / nominal);
    else
        *pace = seconds / nominal;
}

static double best_pace(const struct speeds *speeds, const struct workline *line,
                        enum speed_manner manner)
{
    const int kind = paced_as(line), size = size_of(nominal_seconds(speeds, line));
    const double pace = pace_near(speeds->pace[manner][kind], size);
    if (pace > 0)
        return pace;
    return pace_near(speeds->pace[!manner][kind], size);
}

double speeds_estimate(const struct speeds *speeds, const struct workline *line,
                       enum speed_manner manner)
{
    const double nominal = nominal_seconds(speeds, line), pace = best_pace(speeds, line, manner);
    return pace > 0 ? pace * nominal : nominal;
}

bool speeds_know(const struct speeds *speeds, const struct workline *line)
{
    return best_pace(speeds, line, SPEED_ALONE) > 0;
}

double speeds_slowdown(const struct speeds *now, const struct speeds *before,
                       const struct workline *line, enum speed_manner manner)
{
    int kind = paced_as(line), size = size_of(nominal_seconds(now, line));
    if (before->pace[manner][kind][size] <= 0)
        return 0;
    return now->pace[manner][kind][size] / before->pace[manner][kind][size];
}

json_t *speeds_to_json(const struct speeds *speeds, enum speed_manner manner)
{
    json_t *entries = json_array();
    for (int kind = 0; kind < SPEED_KINDS; kind++)
        for (int size = 0; size < SPEED_SIZES; size++) {
            const double pace = speeds->pace[manner][kind][size];
            if (pace > 0)
                json_array_append_new(entries, json_pack("[iif]", kind, size, pace));
        }
    return entries;
}

void speeds_from_json(struct speeds *speeds, enum speed_manner manner, const json_t *json)
{
    for (size_t i = 0; i < json_array_size(json); i++) {
        int kind = 0, size = 0;
        double pace = 0;
        if (json_unpack(json_array_get(json, i), "[iif]", &kind, &size, &pace) == 0 && kind >= 0 &&
            kind < SPEED_KINDS && size >= 0 && size < SPEED_SIZES)
            speeds->pace[manner][kind][size] = pace;
    }
}
