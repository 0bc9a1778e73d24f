/* course.h: what the jobs that are a long course of squarings have in common: the ring, the shift,
 * the checkpoint's common part, and the clock. */
#pragma once

#include "gpu/checked/chain.h"
#include "gpu/checked/checkpoint.h"
#include "gpu/checked/milestones.h"

/* For the rows of the kinds. */
enum { COURSE_DISK_RESIDUES = 12, COURSE_MOST_ASSIGNMENTS = 15 };

struct course {
    const char *kind; /* "PRP" */
    struct work_setup setup;
    struct guard guard;
    struct checkpoint checkpoint;
    struct milestones milestones;
    uint64_t first_shift; /* at iteration 0 */

    double began, saved_at;
    struct error_counts saved_errors;
};

/* The exponents that a ring takes. */
int course_accepts(const struct workline *line, struct error *err);

/* The nominal time of p squarings. */
double course_test_seconds(const struct workline *line);

/* Sets up a course just to write another program's residue as its checkpoint. The test goes on
 * unshifted, as it began. */
int course_adopt(struct course *course, int dir, const struct workline *line, const mpz_t residue,
                 struct error *err);

/* Draws a shift. It does no I/O. */
void course_init(struct course *course, const struct work_setup *setup, uint64_t squarings);

/* Loads the checkpoint, as checkpoint_load does, and then opens the ring. Returns 1, 0 or -1. */
int course_open(struct course *course,
                int (*accept)(void *job, const struct snapshot *snapshot, struct error *err),
                void *job, struct error *err);

/* For a test of primality, whose residues other programs have too. */
int course_open_milestones(struct course *course, struct error *err);

/* Starts the clock, once the job is ready to run. */
void course_begin(struct course *course);

/* Waits for a checkpoint that is being written, and closes the ring. */
void course_close(struct course *course);

/* A snapshot with the common fields, and the mark's residue as its first number. */
struct snapshot *course_snapshot(const struct course *course, const struct mark *verified);

/* Takes those from a snapshot of this job, whose mark must not lie past `end`. It changes nothing
 * if it fails, so an `accept` function checks its own fields first. */
int course_restore(struct course *course, const struct snapshot *snapshot, uint64_t end,
                   struct mark *verified, struct error *err);

/* True if the number lies between 0 and M, exclusive. */
bool course_is_residue(const struct course *course, const mpz_t number);

/* By elapsed time, or because there is a new error to count. */
bool course_save_is_due(const struct course *course);
int course_save(struct course *course, struct snapshot *snapshot, struct error *err);
int course_save_durably(struct course *course, struct snapshot *snapshot, struct error *err);

/* The seconds between checks, and those that the next step should take. */
double course_period(const struct course *course);
double course_step_seconds(const struct course *course);

/* For a benchmark that has come to `iteration`: where it ends, and how long its next step may take.
 * One that has a limit runs on past `end`, the job's own. */
uint64_t course_sample_end(const struct course *course, const struct work_sample *sample,
                           uint64_t iteration, uint64_t end);
double course_sample_step(const struct course *course, const struct work_sample *sample);

/* One step of a benchmark of a chain. It returns as chain_advance does. */
int course_sample_chain(const struct course *course, const struct work_sample *sample,
                        struct chain *chain, uint64_t end, struct error *err);

struct headway {
    uint64_t iteration, end;
    const struct mark *last_read;
    double seconds_each;
    double extra, extra_done; /* work after the end, in squarings, and how much of it is done */
};

void course_progress(const struct course *course, const struct headway *headway,
                     struct work_progress *progress);

/* A result with the fields that all such jobs have. Its shift is the one at `iteration`. */
struct result course_result(const struct course *course, uint64_t iteration);
