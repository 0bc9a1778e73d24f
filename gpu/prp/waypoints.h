/* waypoints.h: the residues that a PRP test stores for its proof, and the power that they allow.
 * One that is lost lowers the power a little, or is computed again. */
#pragma once

#include "gpu/checked/course.h"
#include "gpu/prp/vault.h"

struct waypoints {
    unsigned power; /* 0 if there is to be no proof */
    struct vault vault;
    uint64_t repairing; /* the iteration of a waypoint that is being computed again, or 0 */

    /* Private. */
    struct course *course;
    uint64_t audited; /* the index of the last waypoint that was read back */
    struct chain repair;
    uint64_t repaired; /* the iteration of the last that was, or 0 */
};

void waypoints_init(struct waypoints *waypoints, struct course *course, unsigned power);
void waypoints_clear(struct waypoints *waypoints);

/* For another program's test: lowers the power until all waypoints up to `iteration` are there. */
void waypoints_adopt(struct waypoints *waypoints, uint64_t iteration);

/* The first iteration after this one whose residue is to be stored, or UINT64_MAX. */
uint64_t waypoints_next(const struct waypoints *waypoints, uint64_t iteration);

/* Stores the chain's present residue. After a rollback, a waypoint is simply stored again. */
int waypoints_store(struct waypoints *waypoints, struct chain *chain, struct error *err);

/* Acts on the last audit of the stored waypoints, and starts another on some up to `iteration`. */
void waypoints_audit(struct waypoints *waypoints, uint64_t iteration);

/* After the test: lowers the power, or starts a repair. */
int waypoints_replace_damaged(struct waypoints *waypoints, uint64_t iteration, struct error *err);

/* One that cannot be read never costs any power. Unless the disk has the waypoint before it, and
 * keeps the new copy, the fault is not the file's, and this fails with the read's error, left in
 * `err`.
 */
int waypoints_replace_unreadable(struct waypoints *waypoints, uint64_t iteration,
                                 struct error *err);

/* One step, while `repairing` is set. */
int waypoints_advance_repair(struct waypoints *waypoints, struct error *err);
