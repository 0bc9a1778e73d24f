/* alarms.h: the hook's events that come from watching rather than from one happening: errors that
 * a card's checks have caught, a card without work, and a server that stays out of reach. */
#pragma once

#include "daemon/primenet/primenet.h"

struct alarms {
    const struct cards *cards;
    const struct primenet *primenet;

    /* Its own. */
    double next_look;
    double server_well_at;
    bool told_of_outage;
    struct gpu_alarms {
        uint64_t errors_told;
        double next_error_event;
        bool told_of_idling;
    } gpus[DEVICES_MAX];
};

/* Given the first two fields. */
void alarms_watch(struct alarms *alarms);
