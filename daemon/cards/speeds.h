/* speeds.h: how long work takes on one GPU, learnt from the jobs that it has run. */
#pragma once

#include <jansson.h>

#include "protocol/workline.h"

/* Jobs are compared only with others of their kind and of about their cost, as a small one is
 * mostly overhead. Each size is four times the last. */
enum { SPEED_KINDS = WORK_TYPES, SPEED_SIZES = 32 };

/* A card does a small job in much less of its time when others share it. */
enum speed_manner { SPEED_ALONE, SPEED_IN_COMPANY, SPEED_MANNERS };

struct speeds {
    bool are_of_cpu;

    /* The card's time over the nominal time; 0 if not known. */
    double pace[SPEED_MANNERS][SPEED_KINDS][SPEED_SIZES];
};

/* `seconds` is what the whole line takes of the card. */
void speeds_learn(struct speeds *speeds, const struct workline *line, enum speed_manner manner,
                  double seconds);

/* By the other manner if only that has been measured. */
double speeds_estimate(const struct speeds *speeds, const struct workline *line,
                       enum speed_manner manner);

/* Whether the estimate rests on a measurement. */
bool speeds_know(const struct speeds *speeds, const struct workline *line);

/* The time for such a line over what it was before, or 0 unless both have been measured. */
double speeds_slowdown(const struct speeds *now, const struct speeds *before,
                       const struct workline *line, enum speed_manner manner);

json_t *speeds_to_json(const struct speeds *speeds, enum speed_manner manner);
void speeds_from_json(struct speeds *speeds, enum speed_manner manner, const json_t *json);
