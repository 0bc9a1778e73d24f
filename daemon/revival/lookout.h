/* lookout.h: what a restarted daemon would find, learnt without stopping this one. */
#pragma once

#include "daemon/config/options.h"

struct lookout {
    const struct config_options *options;

    /* The devices that it would choose, as far as `owld devices` describes them. */
    struct chosen_device chosen[DEVICES_MAX];
    size_t count;

    bool obstructed; /* a restart would fail, or never finish */
    struct error obstacle;
};

/* Given a lookout with its options, and zeros for the rest. It is for task_start, and may block for
 * as long as a driver does. */
void lookout_run(void *lookout);
