/* turn.h: one job's turn on a GPU, which the loop gives to a worker and later collects. */
#pragma once

#include <sys/queue.h>

#include "daemon/jobs/job.h"

enum turn_outcome {
    TURN_RETURNED, /* to be continued, from a checkpoint if it was begun */
    TURN_DONE,
    TURN_FAILED,
};

/* How far a turn has come. */
struct turn_view {
    bool begun;
    bool on_cpu;           /* the device is free for the next */
    bool wants_card_alone; /* for its present stage */
    bool is_done;

    /* The card's time since its first step, which may have built kernels; and the part of the card
     * that it has had of late. The times in `progress` are by the clock, and so the longer. */
    double seconds_working, share;

    struct work_progress progress;
    struct error_counts first_errors; /* those that it came with */
    struct turn_findings {
        size_t count;
        struct work_finding each[WORK_MAX_RESULTS];
    } findings; /* last, as a copy ends with those in use */
};

/* Until it is collected, the loop may change only the first two. */
struct turn {
    struct job *job;                     /* NULL once it has been cancelled */
    struct turn_findings taken_findings; /* those that the loop has seen */
    uint64_t job_id;
    bool is_local, is_urgent;
    enum turn_purpose purpose;
    struct work_setup setup; /* the worker fills in the device and the folder */

    enum turn_outcome outcome;
    struct turn_view view;
    double seconds; /* the card's */
    double first_fraction;
    struct seating seating; /* with no seats, unless that was its purpose and has been found */
    struct error err;

    /* The desk's, under its lock. */
    TAILQ_ENTRY(turn) link;
    bool taken, is_open, recalled, cancelled;
    bool thread_has_ended;
    uint64_t call; /* the number of the call that it is in; 0 while it stands still */
    struct turn_time {
        double weight;  /* the bits that it squares in a microsecond */
        double seconds; /* the card's */
        double recent_seconds, recent_clock_seconds;
    } time;

    /* For the one thread that runs it at present. */
    struct device *channel;
    struct work *work;
    enum work_state state;
    bool is_over, has_stepped;
    double began, first_step_seconds;

    /* For the card's thread. */
    TAILQ_ENTRY(turn) foreman_link;
    struct task *thread; /* NULL unless it runs on one of its own */
};

TAILQ_HEAD(turn_list, turn);
