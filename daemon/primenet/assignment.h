/* assignment.h: the jobs that share an assignment's id, such as a P-1 and the test after it.
 * The assignment stays open until the last of them is over. For the loop thread. */
#pragma once

#include "daemon/jobs/queue.h"

/* Whether the job has an id of PrimeNet's. */
bool assignment_is_held(const struct job *job);

/* The job after `after`, or with NULL the first, that has the line's exponent and id. */
struct job *assignment_next(struct queue *queue, const struct workline *line, struct job *after);

/* Whether any job has them, even one that is being added. */
bool assignment_has_jobs(const struct queue *queue, const struct workline *line);

/* Whether any job has an id for this exponent. */
bool assignment_is_held_for(struct queue *queue, uint64_t exponent);

/* What an assignment's jobs, but for one, still have to do. Those being added count too. */
struct assignment_rest {
    bool has_work, has_results, has_give_back;
};

struct assignment_rest assignment_rest(struct queue *queue, const struct job *job);

/* Whether the job's next result is the one to send first, of all that its assignment has. */
bool assignment_reports_next(struct queue *queue, const struct job *job);

/* Whether that result is to close the assignment. */
bool assignment_closes_with(struct queue *queue, const struct job *job);
