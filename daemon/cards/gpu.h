/* gpu.h: one GPU as the loop sees it: its worker, the jobs that it holds, and its faults. */
#pragma once

#include "daemon/cards/readings.h"
#include "daemon/cards/seatings.h"
#include "daemon/cards/speeds.h"
#include "daemon/cards/worker.h"
#include "daemon/config/config.h"

/* A resting card is free, as a paused one is: it is outside its hours, or cooling down. */
enum gpu_state { GPU_STARTING, GPU_READY, GPU_RESTING, GPU_PAUSED, GPU_FAILED };

/* A company leaves room for an urgent job, and for those that finish on the CPU. */
enum { GPU_JOBS_MAX = TESTS_AT_ONCE_MAX + 8, GPU_STUCK_MAX = 3 };

/* How far below its rest_temperature a card must cool before it works again. */
enum { GPU_COOLING_DEGREES = 10 };

/* Time enough for an idle card to be given work, in retry intervals. */
enum { GPU_IDLE_RETRIES = 10 };

/* How long a stop or a pause waits for a worker that gives no answer. */
enum { GPU_SAVE_SECONDS = 30 };

/* What a job counts for whose time is up, but which is not over. */
#define GPU_MOMENT_SECONDS 1e-6

struct gpu {
    struct chosen_device device;
    const struct gpu_config *config;
    enum gpu_state state;
    double resume_at; /* when a timed pause ends; otherwise 0 */
    struct speeds speeds;
    struct speeds old_driver_speeds; /* after a change of driver, until they have been compared */
    struct seatings seatings;
    size_t company_limit; /* as its memory ran out with more, */
    double company_limit_until;
    bool told_of_small_disk; /* which has room for fewer jobs than it has seats */

    struct job *jobs[GPU_JOBS_MAX]; /* those that it runs now or next, in order */
    size_t job_count;
    LIST_HEAD(, job) awaiting;  /* taken off it in a step that may yet confirm a prime */
    double next_search;         /* the queue has nothing for it before then, */
    uint64_t searched_revision; /* unless it has moved on from this */

    struct worker *worker; /* NULL while the card is free */
    bool worker_stopping;
    struct worker *stuck[GPU_STUCK_MAX]; /* given up on, and yet to return */
    size_t stuck_count;
    uint64_t oldest_call; /* that the worker was last seen in */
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

/* Whether any of its jobs shares it, or may; but not one that has only CPU work left. */
bool gpu_has_company(const struct gpu *gpu);

/* How many jobs like this one it would run at once, as far as is known. */
size_t gpu_seats(const struct gpu *gpu, const struct workline *line);

/* Lists the jobs that the device works on, oldest first, and returns their count. */
size_t gpu_working_jobs(const struct gpu *gpu, struct job *working[GPU_JOBS_MAX]);

/* The first of those, else one that finishes on the CPU, else NULL. */
struct job *gpu_current_job(const struct gpu *gpu);

/* Whether the job has its GPU to itself, or waits to. */
bool gpu_job_is_alone(const struct job *job);

/* How much of the GPU's time the whole line would take, from the speeds measured there. */
double gpu_estimate(const struct gpu *gpu, const struct workline *line);

/* How much the rest of the job would; and the rest of all its jobs, which is 0 only if the device
 * has nothing to do. */
double gpu_seconds_left(const struct gpu *gpu, const struct job *job);
double gpu_load(const struct gpu *gpu);

/* The time by the clock until a job that has begun ends, if it keeps its share of the GPU. */
double gpu_seconds_to_end(const struct gpu *gpu, const struct job *job);
