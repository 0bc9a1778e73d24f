/* space.h: which jobs the disk has room for, and with what proof power. For the loop thread.
 *
 * A job reserves all the space that it will need when it first starts. The reservations are set
 * against the free space plus what those jobs hold already, a sum that their progress leaves as it
 * is. Until it starts, an imported job reserves the proof residues that it holds. */
#pragma once

#include "daemon/jobs/disk.h"

/* A weaker proof costs its verifier too much, so an assigned test waits for room instead. */
enum { ASSIGNED_PROOF_POWER_MIN = 5 };

/* Returns 0 if there is room for the job, with the weakest proof that will do. */
int space_check(const struct disk *disk, const struct job *job, struct error *err);

/* For a job that has passed that check. Returns whether it may start, having chosen its proof power
 * if it had none. If not, jobs that have ended are about to free space for a stronger proof. */
bool space_admit(const struct disk *disk, struct job *job);

/* What the job needs with its best proof. */
uint64_t space_wanted(const struct disk *disk, const struct job *job);

/* Whether it has room for that, on a GPU whose other jobs have reserved so much. */
bool space_fits_beside(const struct disk *disk, const struct job *job, uint64_t reserved);

/* The most that one GPU's jobs may reserve, so that every GPU can do as much. */
uint64_t space_share(const struct disk *disk);

/* What the kept stages 1 of P-1 may take: the setting, but no more than a tenth of the room. */
uint64_t space_for_shelf(const struct disk *disk);
