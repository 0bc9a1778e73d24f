/* covered.h: which work the daemon has already, by the rules of protocol/coverage.h.
 * Adding, fetching and importing all ask here. For the loop thread. */
#pragma once

#include "daemon/jobs/lists.h"
#include "protocol/coverage.h"

/* A job that takes something away from a line. */
struct cover {
    uint64_t job; /* 0 if there is none */
    bool is_done;
};

/* Takes away what the jobs in memory will do or have done, and returns the last that took any. */
struct cover queue_subtract(const struct queue *queue, struct remainder *left);

/* The same for only those that have work left. */
struct cover queue_subtract_waiting(const struct queue *queue, struct remainder *left);

/* Takes away what a finished job has done, and makes it the cover if that is anything. */
void cover_by_results(const struct job *job, struct remainder *left, struct cover *cover);

/* Says that the line is not added because of this cover, and returns -1. */
int cover_refuse(struct cover cover, const struct workline *line, struct error *err);

/* Returns 0 if owld can run the line, and the queue has room. Otherwise it says why not. */
int queue_check_room(const struct queue *queue, const struct workline *line, struct error *err);

/* The same, and fails too if waiting jobs will do all of the line's work. */
int queue_check(const struct queue *queue, const struct workline *line, struct error *err);
