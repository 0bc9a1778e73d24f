/* disk.h: the room in the state directory, and whether it takes writes. For the loop thread.
 *
 * A job reserves all the space that it will need when it first starts. The reservations are set
 * against the free space plus what those jobs hold already, a sum that their progress leaves as it
 * is. Until it starts, an imported job reserves the proof residues that it holds. */
#pragma once

#include "daemon/jobs/job.h"

struct daemon;

struct disk {
    uint64_t free, in_use; /* at the last survey; the second by jobs that reserve */
    uint64_t reserved;
    time_t oldest_unsent; /* 0 if the outbox is empty */

    bool failing;
    struct error failure;
    bool low, ran_short;

    bool surveyed, surveying;
    bool suspect, trying; /* a test write is due, or under way */
    double next_survey;
};

/* Surveys the disk when that is due. */
void disk_update(struct daemon *daemon);

/* A write failed: start nothing until one has been seen to succeed. */
void disk_suspect(struct daemon *daemon);

/* A GPU is idle because a job has no room. */
void disk_ran_short(struct daemon *daemon);

bool disk_takes_work(const struct daemon *daemon);

/* Returns 1 if the job may start, having chosen its proof power if it had none. Returns 0 if it
 * should ask again once finished jobs have freed their space, and -1 if there is no room. */
int disk_admit(struct daemon *daemon, struct job *job, struct error *err);

/* Makes the job's reservation agree with its place. */
void disk_reserve(struct daemon *daemon, struct job *job);

/* The most that one job may reserve, so that every GPU can do as much. */
uint64_t disk_share(const struct daemon *daemon);
