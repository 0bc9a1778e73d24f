/* milestones.h: the res64 of a PRP or LL test at round iterations, which other programs print too,
 * so that two runs can be compared. They are logged, and kept in a file of their own. */
#pragma once

#include "gpu/checked/checkpoint.h"
#include "gpu/kind/kind.h"

/* Below this exponent a test is over in a second, and has none. */
enum { MILESTONES_MIN_EXPONENT = 100000 };

struct milestones {
    uint64_t exponent;
    uint64_t least_spacing; /* 0 if there are to be none */
    struct checkpoint file;
    struct milestone *list; /* ascending */
    size_t count, confirmed;
};

/* What one costs in the job, at most, in squarings. */
unsigned milestones_cost(const struct work_setup *setup);

/* Plans as many as take under a thousandth of the test, and loads those that it has passed. Returns
 * as checkpoint_load does. Milestones that are all zeros, and never opened, stay empty. */
int milestones_open(struct milestones *milestones, const struct work_setup *setup,
                    struct error *err);
void milestones_close(struct milestones *milestones);

/* The first round iteration after this one, or UINT64_MAX. */
uint64_t milestones_next(const struct milestones *milestones, uint64_t iteration);

/* Notes one, and forgets any from there on, which were before a rollback. */
void milestones_note(struct milestones *milestones, struct milestone milestone);

/* Logs those up to `iteration` that are new, and starts to store them. */
int milestones_confirm(struct milestones *milestones, uint64_t iteration, struct error *err);

void milestones_progress(const struct milestones *milestones, struct work_progress *progress);

/* As work_read_milestones. */
json_t *milestones_read(int dir, struct error *err);
