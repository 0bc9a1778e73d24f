/* parcel.h: the folder in which one job travels from node to node. It holds the files of the job's
 * work, and a label that lists them. docs/internals/stored-formats.md describes it. */
#pragma once

#include <stdbool.h>

#include "base/record.h"

#define PARCEL_LABEL "owld-job"

extern const struct record_format parcel_label_format;

/* Whether a path within a job's folder is of its work: a checkpoint, a residue or a start value.
 * Such a path stays within the folder, and has at most one folder in it. */
bool parcel_carries(const char *path);

/* Whether it is of a proof's residue. */
bool parcel_path_is_residue(const char *path);

/* Opens the folder under `dir` that holds such a path, creating it if need be. */
int parcel_open_parent(int dir, const char *path, struct error *err);
