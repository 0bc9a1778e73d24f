/* points.h: the residues that a PRP test stores for its proof, and the power that they allow.
 * One that is lost lowers the power a little, or is computed again. */
#pragma once

#include "gpu/checked/course.h"
#include "gpu/prp/vault.h"

struct points {
    unsigned power; /* 0 if there is to be no proof */
    struct vault vault;
    uint64_t repairing; /* the iteration of a point that is being computed again, or 0 */

    /* Private. */
    struct course *course;
    uint64_t audited; /* the index of the last point that was read back */
    struct chain repair;
    uint64_t repaired; /* the iteration of the last that was, or 0 */
};

void points_init(struct points *points, struct course *course, unsigned power);
void points_clear(struct points *points);

/* For another program's test: lowers the power until all points up to `iteration` are there. */
void points_adopt(struct points *points, uint64_t iteration);

/* The first iteration after this one whose residue is to be stored, or UINT64_MAX. */
uint64_t points_next(const struct points *points, uint64_t iteration);

/* Stores the chain's present residue. After a rollback, a point is simply stored again. */
int points_store(struct points *points, struct chain *chain, struct error *err);

/* Acts on the last audit of the stored points, and starts another on some up to `iteration`. */
void points_audit(struct points *points, uint64_t iteration);

/* After the test: lowers the power, or starts a repair. */
int points_replace_damaged(struct points *points, uint64_t iteration, struct error *err);

/* One that cannot be read never costs any power. Unless the disk has the point before it, and keeps
 * the new copy, the fault is not the file's, and this fails with the read's error, left in `err`.
 */
int points_replace_unreadable(struct points *points, uint64_t iteration, struct error *err);

/* One step, while `repairing` is set. */
int points_advance_repair(struct points *points, struct error *err);
