/* import_queue.h: how a line that is being imported stands to the jobs in the queue. */
#pragma once

#include "daemon/control/request.h"
#include "daemon/jobs/queue.h"

/* The reply to the step "check". */
json_t *import_check_line(struct queue *queue, const struct workline *line, const json_t *fields);

/* How far another program's files take a job. A job keeps this in its notes. */
struct head_start {
    double effort; /* as workline_effort counts it */
    json_int_t residues;
};

void import_note_head_start(struct job *job, struct head_start start);

/* Returns 1 if the files are ahead of the job, and 0 if it has no use for them. It fails if that is
 * not known, or if they would still add to its proof. */
int import_is_ahead(const struct job *job, struct head_start start, struct error *err);

/* A new job that takes the place of one that is behind, and knows what that has reported. */
struct job *import_make_successor(const struct job *replaced);

/* Gives the job what the label of an exported one says, if `fields` have that. Returns -1 if they
 * do not fit it. */
int import_take_label(struct job *job, const json_t *fields);

/* How much of its work is known to be done, as workline_effort counts it. */
double import_effort_reached(const struct job *job);

/* Lets a job start, now that the import is whole. Any factor that it came with ends other jobs. */
void import_release_job(struct queue *queue, uint64_t id);

/* Answers the step "assignment". Unless a job has the line's id, that goes to a job that does the
 * line's work and has none, or else back to PrimeNet. */
void import_settle_assignment(struct queue *queue, const struct workline *line,
                              struct request *request);
