/* state.h: the state directory, which has one owner. Calls block on the disk, and any thread may
 * make them. docs/stored-formats.md describes what it holds. */
#pragma once

#include "daemon/job.h"

struct state {
    char *path;
    int dir; /* others may keep their own records here */
    int lock;
    int places[PLACE_COUNT];
};

/* Creates and opens the folder that the job `id` will have, for files that it is to start with.
 * If the job is never added, the next start-up removes it. */
int state_open_scratch(const struct state *state, uint64_t id, struct error *err);
