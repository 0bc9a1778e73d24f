/* disk.h: the room in the state directory, and whether it takes writes. For the loop thread. */
#pragma once

#include "daemon/jobs/queue.h"

struct disk {
    struct loop *loop;
    const struct config *config;
    const struct queue *queue;
    struct events *events;
    unsigned sharers; /* how many GPUs may make proofs */

    uint64_t free, in_use; /* when last measured; the second by jobs that reserve */
    time_t oldest_unsent;  /* 0 if the outbox is empty */

    bool failing;
    struct error failure;
    bool is_deleted; /* and so is failing for good */
    bool low, ran_short;
    double short_until;

    bool measured, measuring;
    bool suspect, trying;   /* a test write is due, or under way */
    uint64_t failed_writes; /* the queue's count at the last test write */
    double next_measurement;
};

/* Measures the disk when that is due. */
void disk_update(struct disk *disk);

/* A write failed: start nothing until one has been seen to succeed. */
void disk_suspect(struct disk *disk);

/* A GPU is idle because a job has no room. */
void disk_ran_short(struct disk *disk);

bool disk_takes_work(const struct disk *disk);

/* While it fails: a sentence or two on what is safe, and what to do. */
const char *disk_prospect(const struct disk *disk);
