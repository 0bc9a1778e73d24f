/* job.h: one job, from the queue to its report. Only the loop thread uses these. */
#pragma once

#include <sys/queue.h>

#include "gpu/work.h"
#include "protocol/findings.h"

/* The folders of the state directory, through which a job's own folder moves. */
enum tray {
    TRAY_SCRATCH, /* being made or removed */
    TRAY_QUEUED,
    TRAY_RUNNING,  /* started, and its disk space reserved; not always on a GPU */
    TRAY_FINISHED, /* the outbox */
    TRAY_REPORTED,
    TRAY_REFUSED,
    TRAY_WITHHELD, /* finished offline, and not to be sent unless the operator says so */
    TRAY_COUNT,
};

enum { ANY_GPU = -1 };

/* How long a job that keeps failing stays parked, in retry intervals. */
enum { JOB_PARKED_RETRIES = 1440 };

/* What a GPU is given a job for. */
enum turn_purpose {
    TURN_ALONE,
    TURN_IN_COMPANY,  /* beside other jobs, which share the card */
    TURN_FOR_SEATING, /* just to find how jobs of its size best share the card */
};

/* What a job has taken so far. */
struct job_cost {
    char *card; /* that ran it last, by UUID or PCI address where it has one; NULL if none has */
    double seconds, joules;
    unsigned errors; /* that checks caught */
};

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
    char *objection;    /* why it waits until the operator allows it; NULL if it does not */
    char *refusal;      /* why the server would not take it */
    char *pin;          /* the only card that may run it, as device_stable_id names it; or NULL */
    uint64_t rank;      /* a higher one goes ahead; change it with queue_set_rank */
    bool is_local;      /* never reserved or sent */
    json_t *milestones; /* once it is filed; until then they are a file in its folder */
    struct job_cost cost;
    double credit;           /* the server's, in GHz-days */
    double earlier_fraction; /* done before this start-up, or by an import; 0 if that is unknown */

    /* Stored too, and changed through results.h. */
    struct findings findings; /* until it finishes; both are NULL if there are none */
    size_t forwarded; /* how many of the final ones have gone ahead, as a job of their own */
    uint64_t origin;  /* in such a job, the one that it came from; otherwise 0 */
    json_t *news;     /* result lines that are yet to be announced, or NULL */

    bool has_earlier_work;          /* its folder held some at start-up, or when it was imported */
    struct work_progress *progress; /* the latest; NULL unless it has run since start-up */

    /* Set by forecast_queue. */
    double seconds_to_finish; /* from now, with the work ahead; negative if no GPU will take it */
    const struct gpu *likely_gpu; /* or NULL */
    bool is_guess;                /* that time, or that of work ahead, rests on no measurement */
    bool is_measured;             /* its own part of that time does rest on one */

    /* The scheduler's. */
    struct gpu *runner;  /* which runs it now or next */
    struct turn *turn;   /* once its runner's worker has it */
    bool begun, on_cpu;  /* as that worker last told */
    double cpu_deadline; /* while on_cpu */
    enum turn_purpose purpose;
    struct seating seating; /* in company */
    bool wants_card_alone;  /* for its present stage */
    bool keeps_place;       /* it is stopped only to be opened again, in company or out of it */
    double share;           /* of the card, of late. The times in `progress` are the card's */
    double seconds_counted, cost_saved_at;
    unsigned errors_counted;            /* in this turn */
    uint64_t failed_once, failed_twice; /* a bit for each GPU */
    unsigned disk_failures;
    double not_before, forgiven_at;
    double settled_until; /* it is not taken out of a company again before then */
    char *trouble;        /* what last kept it from running */
    LIST_ENTRY(job) awaiting_link;

    /* The PrimeNet client's: when it last checked in, and the end that it then promised. */
    double checked_in_at, promised_at;
    uint64_t interim_sent; /* the iteration of the last residue that a check-in had */
    unsigned bad_replies;  /* about its start value or its proof */

    /* The queue's. */
    struct job_list *list; /* NULL while it is being added, and once it is on its way out */
    struct number *number;
    TAILQ_ENTRY(job) number_link;
    size_t news_logged;     /* as the disk would not take them */
    struct job *forerunner; /* its forwarded findings, until they are on the disk */
    uint64_t reserved;      /* bytes of disk */
    struct job_sync {
        enum tray stored; /* where the disk has it, which lags `tray` */
        bool changed, in_flight, failed, is_frozen;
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

/* Whether it is in the queue with work left to do. */
bool job_is_waiting(const struct job *job);

/* Whether it is of a kind that goes ahead of all other work, as a CERT does. */
bool job_is_urgent(const struct job *job);

/* Whether it is of a kind that has a proof power. */
bool job_makes_proof(const struct job *job);

/* Whether a server has it on its books, so that it is to be given back if it is not done. */
bool job_is_assigned(const struct job *job);

/* Whether some of its work is done, here or by the program that it was imported from. */
bool job_has_begun(const struct job *job);

/* NULL unless it has finished with a result. */
const json_t *job_last_result(const struct job *job);

/* How much of it is known to be done, from 0 to 1. */
double job_fraction(const struct job *job);

/* Whether that is all: one that has begun may have been stopped before it could tell. */
bool job_fraction_is_known(const struct job *job);

/* The disk space that the line needs with a proof of this power, in bytes. */
uint64_t job_space(const struct workline *line, int proof_power);

/* Records what keeps the job from running, and returns whether that is news. */
bool job_note_trouble(struct job *job, const char *text);

/* Keeps the job off every GPU until the time given, as if it had failed on each. */
void job_park(struct job *job, const char *reason, double until);
