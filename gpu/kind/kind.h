/* kind.h: a kind of work, as one row: all that the daemon needs to know of it, and the functions
 * that run a job, on one thread at a time. Its names are in protocol/kind.h.
 *
 * A job keeps all its state in its folder. After any failure the caller closes it, and may open it
 * again later, on any device: it goes on from its last checkpoint. A job recovers from failed
 * checks by itself, and fails with ERROR_DEVICE only when they keep failing. */
#pragma once

#include "gpu/residue/residue.h"
#include "protocol/result.h"

/* The files of a job's folder that others use. The daemon's own are named job* and result*. */
#define WORK_PROOF_FILE "proof"           /* a finished, verified proof */
#define WORK_MILESTONES_FILE "milestones" /* see work_read_milestones */
#define WORK_CERT_START_FILE "cert-start" /* a CERT's start value, as the server sent its bytes */

enum { WORK_MAX_RESULTS = 8 };

struct chain_rider;
struct shelf;

enum work_tuning { WORK_TUNES_IF_LONG, WORK_NEVER_TUNES, WORK_TUNES_FIRST };

struct work_settings {
    enum transform_choice transform;
    char shape[RING_SHAPE_MAX]; /* as in ring_options; empty for none */
    double checkpoint_seconds;
    unsigned proof_power;  /* 0 for no proof. The disk space has been reserved */
    uint64_t memory;       /* the most device memory to use, in bytes; 0 for what the card has */
    uint64_t shelf_budget; /* the bytes that the shelf may hold; 0 to leave nothing there */
    bool tf_continue;      /* go on to the last level after a factor */
    enum work_tuning tuning;
    bool shares_card; /* with other jobs, each on its own thread; their squarings go in convoy */
};

/* The limits of a benchmark, which ends at whichever is not 0 and comes first. */
struct work_sample {
    uint64_t iterations; /* for a kind that ends in a verdict or a hash */
    double seconds;
};

struct work_setup {
    struct device *device;
    struct workline line;
    struct work_settings settings;
    int dir;             /* the job's folder, open until the job is closed; -1 to store nothing */
    struct shelf *shelf; /* where P-1 keeps stage 1 for later jobs; NULL for nowhere */

    struct chain_rider *rider; /* set by work_open, where P-1 rides on the test */
};

enum work_state {
    WORK_FAILED = -1,
    WORK_RUNNING,
    /* Only CPU work is left, such as a GCD. The caller may start another job on the device, and
     * keeps advancing this one between that job's steps; advance then returns at once. */
    WORK_WAITING,
    WORK_DONE,
};

/* The low bits of a test's residue at a round iteration, unshifted. Iteration 0 stands for none. */
struct milestone {
    uint64_t iteration, res64;
};

struct work_progress {
    char stage[12];  /* as PrimeNet names it: "PRP", "LL", "CERT", "TF77", "S1", "S2" */
    char detail[96]; /* for a person: the transform, or bounds and the chance of a factor */
    double fraction; /* of the whole job */
    double fraction_reportable; /* the part that its findings would report if it ended now */
    double fraction_in_hand;    /* the part that no checkpoint can hold yet, and a stop loses */
    double seconds_left;        /* 0 until a speed is known */
    uint64_t fft_length;
    char shape[RING_SHAPE_MAX]; /* PRP, LL and CERT: as ring_shape and ring_round_off give them */
    double round_off;

    uint64_t iteration, iterations;
    uint64_t res64_iteration, res64; /* the last residue read, unshifted */

    /* PRP and LL: the last that has been checked, and the last of those that a check-in sends. */
    struct milestone milestone, interim;

    /* Speeds; those that do not apply are 0. */
    double us_per_iteration, ghz_days_per_day, stage1_seconds, stage2_us_per_prime;
    double stage1_seconds_per_curve, stage2_seconds_per_curve; /* ECM, of the whole card */
    struct error_counts errors;
    bool goes_on_from_kept; /* of an earlier job, so its time is not that of its line */
    bool seems_prime;       /* so any step from now on may confirm it, as no earlier one can */
};

/* A residue that another program saved. */
struct work_adoption {
    uint64_t iteration;
    mpz_srcptr value;
    uint64_t block, res64; /* where the value is a Gerbicz product */
    unsigned errors;
};

struct work_kind {
    /* What the daemon plans by. Nothing here does I/O. */
    bool is_urgent;            /* it goes ahead of all other work, and interrupts it */
    bool needs_start_value;    /* it cannot run until WORK_CERT_START_FILE is there */
    bool makes_proof;          /* by proof_power, with the disk space that that takes */
    unsigned disk_residues;    /* its checkpoints take at most so many residues of the exponent */
    uint64_t disk_bytes;       /* and so many bytes more */
    unsigned most_assignments; /* that one GPU holds, unless a setting says otherwise */
    bool is_timed_whole;       /* a benchmark that is given no limit runs it to its end */
    bool can_share_card;       /* it is mostly runs of squarings, and takes only a few registers */
    bool opens_alone;          /* even so, as `open` times the card or may take its memory */

    /* The time on a middling card, and the type of work whose measured speed scales it. */
    double (*nominal_seconds)(const struct workline *line);
    enum work_type paced_as;

    /* In place of that, where it allows for a card that a small job leaves part empty; or NULL. */
    double (*nominal_seconds_on_cpu)(const struct workline *line);

    /* Returns 0 if the line can be run, or says why not. */
    int (*accepts)(const struct workline *line, struct error *err);

    /* Whether stage 1 of P-1 can ride on this line's squarings; NULL if it never can. */
    bool (*carries_rider)(const struct workline *line);

    /* These write another program's state into the folder of a job that is not open, and are NULL
     * where there is no such thing. Give the newest checkpoint last. A value that cannot be right
     * is ERROR_INPUT. */
    int (*adopt_checkpoint)(int dir, const struct workline *line, const struct work_adoption *saved,
                            struct error *err);
    int (*adopt_proof_residue)(int dir, const struct workline *line,
                               const struct work_adoption *saved, struct error *err);

    /* What `results` would give for the checkpoint of a job that is not open. It needs no device,
     * and may be NULL. */
    size_t (*saved_results)(int dir, const struct workline *line,
                            struct result results[WORK_MAX_RESULTS]);

    /* The daemon calls the rest through gpu/work.h. */

    /* Fresh, or from a checkpoint. It copies the setup. */
    void *(*open)(const struct work_setup *setup, struct error *err);

    /* Works for about a second. It checkpoints by elapsed time, without waiting for the disk. */
    enum work_state (*advance)(void *job, struct error *err);

    /* Whether the next step needs the card or its memory to itself, so that the jobs which share it
     * must halt. No other step may take more than a few registers. NULL if none does. */
    bool (*wants_card_alone)(const void *job);

    /* In place of `advance`, for a job that has no folder and no proof: the same arithmetic, with
     * its checks, for the sake of the speeds in its progress. It leads to no result. */
    enum work_state (*sample)(void *job, const struct work_sample *sample, struct error *err);

    /* Verifies the work so far, and returns within seconds, once it is durable. */
    int (*checkpoint)(void *job, struct error *err);

    void (*progress)(const void *job, struct work_progress *progress);

    /* What should be reported if the job ended now: all that is known and verified, from the step
     * that finds it or the checkpoint that holds it. A later result may say more, but never less.
     * It is quick. Returns how many there are, in the order to report them. */
    size_t (*results)(const void *job, struct result results[WORK_MAX_RESULTS]);

    /* Saves nothing, and does not wait for CPU work. */
    void (*close)(void *job);
};

/* The state that a step's -1, 0 or 1 stands for: failed, running or done. */
enum work_state work_state_after(int rc);

/* Where the job would go on from, after a stop. */
double work_fraction_saved(const struct work_progress *progress);

/* Of both stages of ECM; 0 for other work. */
double work_seconds_per_curve(const struct work_progress *progress);

/* For nominal_seconds: the time of so many squarings mod 2^exponent - 1. */
double work_squaring_seconds(uint64_t exponent, double squarings);

/* What the settings ask of a ring. The options point into the settings. */
struct ring_options work_ring_options(const struct work_settings *settings, bool worth_tuning);

/* The bytes that a job's ring may take: one that is open, or one on that device, or on GMP if it is
 * NULL. */
uint64_t work_usable_memory(const struct work_setup *setup, const struct ring *ring);
uint64_t work_memory_on(const struct work_setup *setup, const struct device *device);
