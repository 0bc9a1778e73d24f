/* daemon.h: all that the loop thread owns. It never calls OpenCL and never waits on the disk. */
#pragma once

#include <uv.h>

#include "daemon/config.h"
#include "daemon/queue.h"

enum gpu_state { GPU_STARTING, GPU_READY, GPU_PAUSED, GPU_FAILED };

struct gpu {
    struct chosen_device device;
    const struct gpu_config *config;
    enum gpu_state state;
};

struct daemon {
    uv_loop_t loop;
    struct config config;
    struct state *state;
    struct queue queue;

    struct gpu gpus[DEVICES_MAX]; /* fixed once they are found, which is before PrimeNet starts */
    size_t gpu_count;

    bool until_done; /* fetch nothing, and exit once the queue is finished and reported */
    bool after_job;  /* fetch and start nothing, and exit once the running jobs end */
    struct primenet *primenet;
};

/* Calls work(data) on the thread pool, and then done(data) on the loop. */
void daemon_offload(struct daemon *daemon, void (*work)(void *data), void (*done)(void *data),
                    void *data);
