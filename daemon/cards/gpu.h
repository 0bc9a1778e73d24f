/* gpu.h: one GPU as the loop sees it: its worker, the jobs that it holds, and its faults. */
#pragma once

#include "daemon/cards/readings.h"
#include "daemon/cards/speeds.h"
#include "daemon/cards/worker.h"
#include "daemon/config/config.h"

/* A resting card is free, as a paused one is: it is outside its hours, or cooling down. */
enum gpu_state { GPU_STARTING, GPU_READY, GPU_RESTING, GPU_PAUSED, GPU_FAILED };

enum { GPU_JOBS_MAX = 64, GPU_STUCK_MAX = 3 };

/* How far below its rest_temperature a card must cool before it works again. */
enum { GPU_COOLING_DEGREES = 10 };

/* Time enough for an idle card to be given work, in retry intervals. */
enum { GPU_IDLE_RETRIES = 10 };

/* How long a stop or a pause waits for a worker that gives no answer. */
enum { GPU_SAVE_SECONDS = 30 };

struct gpu {
    struct chosen_device device;
    const struct gpu_config *config;
    enum gpu_state state;
    double resume_at; /* when a timed pause ends; otherwise 0 */
    struct speeds speeds;
    struct speeds old_driver_speeds; /* after a change of driver, until they have been compared */

    struct job *jobs[GPU_JOBS_MAX]; /* those that it runs now or next, in order */
    size_t job_count;
    LIST_HEAD(, job) awaiting;  /* taken off it in a step that may yet confirm a prime */
    double next_search;         /* the queue has nothing for it before then, */
    uint64_t searched_revision; /* unless it has moved on from this */

    struct worker *worker; /* NULL while the card is free */
    bool worker_stopping;
    struct worker *stuck[GPU_STUCK_MAX]; /* given up on, and yet to return */
    size_t stuck_count;
    uint64_t steps;
    double stepped_at, next_log;
    double occupied_at; /* when it was last seen not to be idle */

    unsigned failures_in_a_row;
    double failed_at, retry_at; /* 0 until it has failed in this process */
    struct error failure;

    struct readings readings;
    double read_at;  /* by clock_seconds */
    bool is_cooling; /* it has reached its rest_temperature, and is not yet well below it */
    double too_hot_at;

    uint64_t errors_ever, failures_ever; /* the roster keeps these */

    /* Since start-up. */
    double joules;
    uint64_t errors, failures;
    uint64_t jobs_done;           /* without CERTs */
    struct workline last_fetched; /* but for CERTs; its exponent is 0 until there is one */
    double busy_seconds;          /* of the turns that are over */
};

/* Whether it is ready for work, and has none. */
bool gpu_is_idle(const struct gpu *gpu);

/* The job that the device works on, else one that finishes on the CPU, else NULL. */
struct job *gpu_current_job(const struct gpu *gpu);

/* How long the whole line would take on the GPU, from the speeds measured there. */
double gpu_estimate(const struct gpu *gpu, const struct workline *line);

/* How long the rest of the job would. */
double gpu_seconds_left(const struct gpu *gpu, const struct job *job);
