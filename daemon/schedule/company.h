/* company.h: which jobs share a GPU. For the loop thread.
 *
 * The jobs that share a card are its company, and those among them that have one transform length
 * are a convoy, with so many seats. Jobs join in the order of the queue. One may pass a job that
 * has to wait only for a seat in a convoy that is under way, and not so as to keep it waiting for
 * good. Nothing passes a job that is urgent or was put first. */
#pragma once

#include "daemon/cards/cards.h"

/* How a job is given to a GPU. */
struct booking {
    enum turn_purpose purpose;
    struct seating seating; /* in company */
};

/* What the scheduler allows any company. */
struct terms {
    const struct cards *cards;
    double seconds_to_work, jobs_to_start; /* under a budget; otherwise INFINITY */

    /* Whether the GPU could run the job now, if it had room. */
    bool (*could_run)(const void *data, const struct gpu *gpu, const struct job *job);
    const void *data;
};

/* The most jobs that may share the GPU now. */
size_t company_most_jobs(const struct cards *cards, const struct gpu *gpu);

/* For a job that is, or is to be, the GPU's only one: alone, unless others in the queue could join
 * it, or it is small enough to gain by a convoy of one. */
struct booking company_found(const struct terms *terms, const struct gpu *gpu,
                             const struct job *job);

/* As a job is given to the GPU: logs, once, that the disk keeps it from running more of its like.
 */
void company_tell_of_small_disk(const struct cards *cards, struct gpu *gpu, const struct job *job);

/* One walk along the queue, in search of jobs for one GPU's company. */
struct company {
    const struct terms *terms;
    const struct gpu *gpu;
    double seconds_to_spare; /* of the time for work, once all its jobs are done */

    /* Of all its jobs, and of the seats that are kept in their convoys. */
    uint64_t memory, disk;
    size_t seats;

    struct convoy_tally {
        uint64_t length;
        size_t members;
        bool leads; /* it has a member from ahead of the job that waits for the card to clear */
    } convoys[GPU_JOBS_MAX];
    size_t convoy_count;

    bool has_passed_one; /* that waits for a seat, or for the card to clear */
    bool must_clear;     /* the second */
    bool is_closed;      /* no further job can join, so the walk is over */
};

/* The company is closed if the GPU has none, or can take no job now. */
void company_begin(struct company *company, const struct terms *terms, const struct gpu *gpu);

/* The walk has come to a job that the GPU has already. */
void company_meet(struct company *company, const struct job *member);

/* It has come to one that the GPU could run now. Returns whether that joins, and so is counted. */
bool company_invite(struct company *company, const struct job *job, struct booking *booking);
