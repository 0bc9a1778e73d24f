/* revival.h: restarting the daemon for a card that only a new process can use. For the loop thread.
 *
 * A driver lists its cards once in a process, keeps some errors for as long as that lives, and
 * cannot be made to return from a call that hangs. So while a card is missing, hung or failing, a
 * second process looks for it now and then. Once that sees it, the daemon saves its work and starts
 * afresh. Restarts that do not help grow ten times rarer each time, down to one a day. */
#pragma once

#include "daemon/cards/discovery.h"
#include "daemon/config/options.h"
#include "daemon/schedule/scheduler.h"

struct revival {
    const struct config_options *options;
    struct discovery *discovery;
    const struct scheduler *scheduler;
    struct cards *cards;

    unsigned restarts; /* since the cards were last well for a day */

    /* Its own. */
    struct task *lookout;
    double started_at, looked_at, well_at, unwell_at;
};

/* Given the fields before `restarts`. It sets loop->restarting when the time has come. */
void revival_open(struct revival *revival);

/* Once the cards are found, gives them the state that they had in the process before. */
void revival_take_handover(struct revival *revival);

/* At start-up: a budget runs on from the process before, if there was one. */
void revival_take_budget(struct budget *budget);

/* Starts the new process, once the loop has ended and the state directory is free. It returns only
 * if it fails. */
int revival_restart(const struct revival *revival, struct error *err);
