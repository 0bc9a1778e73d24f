/* space.h: which jobs the disk has room for, and with what proof power. For the loop thread.
 *
 * A job reserves all the space that it will need when it first starts. The reservations are set
 * against the free space plus what those jobs hold already, a sum that their progress leaves as it
 * is. Until it starts, an imported job reserves the proof residues that it holds. */
#pragma once

#include "daemon/jobs/disk.h"

/* Returns 1 if the job may start, having chosen its proof power if it had none. Returns 0 if it
 * should ask again once finished jobs have freed their space, and -1 if there is no room. */
int space_admit(struct disk *disk, struct job *job, struct error *err);

/* The most that one job may reserve, so that every GPU can do as much. */
uint64_t space_share(const struct disk *disk);
