/* trends.h: each GPU's speed, heat and power over the last day, kept in memory for the page's
 * plots. Moments start a few seconds apart, and are thinned out until they span a day. */
#pragma once

#include "daemon/cards/cards.h"

enum { TREND_MOMENTS = 288 };
enum trend_figure {
    TREND_ITERATION,
    TREND_FACTORING,
    TREND_STAGE2,
    TREND_CURVE,
    TREND_HEAT,
    TREND_POWER,
    TREND_FIGURES
};

struct trends {
    size_t count;
    double interval;
    struct trend_moment {
        double time;                               /* by loop_now */
        float figures[DEVICES_MAX][TREND_FIGURES]; /* NAN where there is none */
    } moments[TREND_MOMENTS];
};

/* Adds a moment if one is due. The trends start as zeros. */
void trends_update(struct trends *trends, const struct cards *cards);

/* The "ages" of the moments in seconds, and for each of the "gpus" an array for each figure. */
json_t *trends_to_json(const struct trends *trends, const struct cards *cards);
