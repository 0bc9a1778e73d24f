/* daemon.h: all the daemon's modules, joined. Each is handed the few that it uses, so only the
 * commands and the status report see this whole. */
#pragma once

#include "daemon/cards/discovery.h"
#include "daemon/cards/sensors.h"
#include "daemon/config/options.h"
#include "daemon/history/history.h"
#include "daemon/jobs/source.h"
#include "daemon/schedule/scheduler.h"

struct daemon {
    struct config_options options;
    struct config config;
    char host[HOST_NAME_MAX + 1];

    /* Each may use those above it. */
    struct loop loop;
    struct notices notices;
    struct hooks hooks;
    struct events events;
    struct state *state;
    struct queue queue;
    struct history history;
    struct disk disk;
    struct cards cards;
    struct sensors sensors;
    struct roster roster;
    struct discovery discovery;
    struct scheduler scheduler;
    struct source *source;

    int exit_status;
    bool winding_down;
    uv_signal_t signals[3];
    size_t signal_count;
    double started_at, next_watchdog, next_trim, next_roster_save;
};

/* Given the options and the configuration, takes the state directory and joins the modules. */
int daemon_open(struct daemon *daemon, struct error *err);

/* Has this signal stop the daemon, as SIGTERM and SIGINT do. */
void daemon_stop_on(struct daemon *daemon, int signal_number);

/* Runs the queue, once it is loaded, until it is stopped or done. It sets daemon->exit_status. */
void daemon_run(struct daemon *daemon, struct source *source);

_Noreturn void daemon_exit(const struct daemon *daemon);
