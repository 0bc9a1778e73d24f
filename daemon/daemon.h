/* daemon.h: all that the loop thread owns. It never calls OpenCL and never waits on the disk.
 *
 * Whatever changes anything calls daemon_changed. One pass over the whole state then collects from
 * the workers, hands out jobs, and sees whether it is time to exit. A timer runs that pass too. */
#pragma once

#include <uv.h>

#include "daemon/cards/gpu.h"
#include "daemon/config/config.h"
#include "daemon/jobs/disk.h"
#include "daemon/jobs/queue.h"
#include "daemon/report/hooks.h"

/* What the command line says, which outranks the configuration file. NULL where it is silent. */
struct daemon_options {
    const char *config, *state_dir, *socket, *devices;
};

/* What `owld run` adds to the daemon, which then has no socket, hook or network. */
struct one_off {
    /* Called in each pass. Nothing starts while it returns true, as the queue is not ready. */
    bool (*update)(struct daemon *daemon);
};

struct daemon {
    uv_loop_t loop;
    struct daemon_options options;
    struct config config;
    char host[HOST_NAME_MAX + 1];
    struct state *state;
    struct queue queue;
    struct disk disk;
    json_t *notices;
    struct hooks hooks;
    struct primenet *primenet;
    struct import *import;
    struct listener *control, *metrics;
    struct request *stop_requests, *pause_requests; /* lists that wait for their answers */
    const struct one_off *one_off;

    struct gpu gpus[DEVICES_MAX]; /* fixed once they are found, which is before PrimeNet starts */
    size_t gpu_count;
    struct task *discovery; /* until then */

    bool until_done; /* fetch nothing, and exit once the queue is finished and reported */
    bool after_job;  /* fetch and start nothing, and exit once the running jobs end */
    bool stopping;
    int exit_status;

    uint64_t jobs_finished[WORK_ECM + 1], factors_found; /* since start-up */

    /* Counts seconds while the loop runs, and stands still while the process is suspended. */
    double now;

    uv_async_t wake;
    uv_timer_t timer;
    uv_signal_t signals[3];
    double started_at, ticked_at, stopped_at, next_retry, next_watchdog;
    size_t offloaded;
    double next_roster_save;
    json_t *roster; /* as last saved */
    bool saving_roster;
};

/* Reads the configuration and applies the options to it. It blocks on the disk. */
int daemon_read_config(const struct daemon_options *options, struct config *config,
                       struct error *err);

/* Given the options and the configuration, takes the state directory and loads the queue. */
int daemon_open(struct daemon *daemon, struct error *err);

/* Runs until it is stopped or done, and ends the process with daemon->exit_status. */
_Noreturn void daemon_run(struct daemon *daemon);

void daemon_changed(struct daemon *daemon);

/* Saves all work, and then exits. */
void daemon_stop(struct daemon *daemon);

/* Whether anything reads the outbox, which otherwise stays on the disk. */
bool daemon_uses_outbox(const struct daemon *daemon);

/* Calls work(data) on the thread pool, and then done(data) on the loop. */
void daemon_offload(struct daemon *daemon, void (*work)(void *data), void (*done)(void *data),
                    void *data);
