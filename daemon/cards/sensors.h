/* sensors.h: keeping each GPU's readings fresh, and charging its energy to its jobs. The readings
 * are taken on a thread, as a driver may hang. For the loop thread. */
#pragma once

#include "daemon/cards/cards.h"

struct sensors {
    struct cards *cards;

    /* Its own. */
    struct task *task;
    double read_at, charged_at;
};

/* Call it in every pass, before the turns that are over are collected. */
void sensors_update(struct sensors *sensors);
