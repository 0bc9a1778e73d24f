#include "daemon/web/trends.h"

#include <string.h>

#include "daemon/control/figures.h"

static const double first_interval = 5, day = 86400;

static void make_room(struct trends *trends)
{
    if (trends->interval * TREND_MOMENTS >= day) {
        trends->count--;
        memmove(trends->moments, trends->moments + 1, trends->count * sizeof *trends->moments);
        return;
    }
    trends->count /= 2;
    trends->interval *= 2;
    for (size_t i = 0; i < trends->count; i++)
        trends->moments[i] = trends->moments[2 * i + 1];
}

/* A speed of 0 is one that the job does not have. */
static float speed_if_any(double speed)
{
    return speed > 0 ? (float)speed : NAN;
}

static void measure(const struct gpu *gpu, float figures[TREND_FIGURES])
{
    const struct job *job = gpu_current_job(gpu);
    struct work_progress progress = {0};
    if (job && job->progress)
        progress = *job->progress;
    figures[TREND_ITERATION] = speed_if_any(progress.us_per_iteration);
    figures[TREND_FACTORING] = speed_if_any(progress.ghz_days_per_day);
    figures[TREND_STAGE2] = speed_if_any(progress.stage2_us_per_prime);
    figures[TREND_CURVE] = speed_if_any(work_seconds_per_curve(&progress));
    figures[TREND_HEAT] = (float)gpu->readings.celsius;
    figures[TREND_POWER] = (float)gpu->readings.watts;
}

void trends_update(struct trends *trends, const struct cards *cards)
{
    const double now = loop_now(cards->loop);
    if (!cards->count)
        return;
    if (!trends->count)
        trends->interval = first_interval;
    else if (now < trends->moments[trends->count - 1].time + trends->interval)
        return;
    if (trends->count == TREND_MOMENTS)
        make_room(trends);
    struct trend_moment *moment = &trends->moments[trends->count++];
    moment->time = now;
    for (size_t i = 0; i < cards->count; i++)
        measure(&cards->gpus[i], moment->figures[i]);
}

static json_t *series_of(const struct trends *trends, size_t gpu, size_t figure)
{
    json_t *series = json_array();
    for (size_t i = 0; i < trends->count; i++)
        json_array_append_new(series, real_if(true, trends->moments[i].figures[gpu][figure]));
    return series;
}

json_t *trends_to_json(const struct trends *trends, const struct cards *cards)
{
    static const char *const keys[TREND_FIGURES] = {
        "us_per_iteration",  "ghz_days_per_day", "stage2_us_per_prime",
        "seconds_per_curve", "celsius",          "watts"};
    json_t *ages = json_array(), *gpus = json_array();
    for (size_t i = 0; i < trends->count; i++)
        json_array_append_new(ages, json_real(loop_now(cards->loop) - trends->moments[i].time));
    for (size_t i = 0; i < cards->count; i++) {
        json_t *gpu = json_pack("{si}", "number", cards->gpus[i].device.number);
        for (size_t figure = 0; figure < TREND_FIGURES; figure++)
            json_object_set_new(gpu, keys[figure], series_of(trends, i, figure));
        json_array_append_new(gpus, gpu);
    }
    return json_pack("{so so}", "ages", ages, "gpus", gpus);
}
