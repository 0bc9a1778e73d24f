/* job.h: one job, from the queue to its report. Only the loop thread uses these. */
#pragma once

#include <sys/queue.h>

#include "gpu/work.h"

/* The folders of the state directory, through which a job's own folder moves. */
enum tray {
    TRAY_SCRATCH, /* being made or removed */
    TRAY_QUEUED,
    TRAY_RUNNING,  /* started, and its disk space reserved; not always on a GPU */
    TRAY_FINISHED, /* the outbox */
    TRAY_REPORTED,
    TRAY_REFUSED,
    TRAY_COUNT,
};

enum { ANY_GPU = -1 };

/* How long a job that keeps failing stays parked, in retry intervals. */
enum { JOB_PARKED_RETRIES = 1440 };

struct job {
    TAILQ_ENTRY(job) link;
    uint64_t id; /* the name of its folder, and its number in owlctl */
    enum tray tray;

    /* Stored. After changing any, call queue_save. */
    int gpu;           /* the index in cards.gpus that it was fetched for, or ANY_GPU */
    bool held;         /* not to be run yet, as a CERT without its start value */
    int proof_power;   /* PROOF_POWER_AUTO until it starts */
    uint64_t imported; /* bytes of proof residues that it came with */
    json_t *results;   /* its result lines; NULL until it finishes, and for work to give back */
    size_t accepted;   /* how many of them, from the first, the server has taken */
    bool has_proof;    /* WORK_PROOF_FILE is in its folder, waiting for upload */
    json_t *notes;     /* an object that belongs to whoever added the job; may be NULL */
    time_t finished;

    char *refusal; /* why the server would not take it */

    struct work_progress *progress; /* the latest; NULL unless it has run since start-up */
    double seconds_to_finish; /* from now, with the work ahead of it; scheduler_forecast sets it,
                                 to a negative number if no GPU will take the job */

    /* The scheduler's. */
    struct gpu *runner;                 /* which runs it now or next */
    struct turn *turn;                  /* once its runner's worker has it */
    bool begun, on_cpu;                 /* as that worker last told */
    double cpu_deadline;                /* while on_cpu */
    unsigned errors_counted;            /* in this turn */
    uint64_t failed_once, failed_twice; /* a bit for each GPU */
    double not_before, forgiven_at;
    char *trouble; /* what last kept it from running */

    /* The PrimeNet client's: when it last checked in, and the end that it then promised. */
    double checked_in_at, promised_at;
    unsigned bad_replies; /* about its start value or its proof */

    /* The queue's. */
    struct job_list *list;
    uint64_t reserved; /* bytes of disk */
    struct job_sync {
        enum tray stored; /* where the disk has it, which lags `tray` */
        bool changed, in_flight, failed;
        struct waiter *waiters;
        LIST_ENTRY(job) failures;
    } sync;

    struct workline line; /* stored; change it with queue_set_line */
};

TAILQ_HEAD(job_list, job);

/* A job with the defaults, which is in no queue yet. */
struct job *job_new(const struct workline *line);
void job_free(struct job *job);

/* Its stored fields, which share nothing with the job, and back. */
json_t *job_to_json(const struct job *job);
struct job *job_from_json(json_t *fields, struct error *err);

/* Whether a result says that 2^p - 1 itself is prime. */
bool job_found_prime(const struct job *job);

/* The disk space that the line needs with a proof of this power, in bytes. */
uint64_t job_space(const struct workline *line, int proof_power);

/* Records what keeps the job from running, and returns whether that is news. */
bool job_note_trouble(struct job *job, const char *text);

/* Keeps the job off every GPU until the time given, as if it had failed on each. */
void job_park(struct job *job, const char *reason, double until);
