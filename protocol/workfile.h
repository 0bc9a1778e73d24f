/* workfile.h: the jobs of a whole work file. */
#pragma once

#include "base/lines.h"
#include "protocol/workline.h"

enum { WORKFILE_MAX = 64 << 20 }; /* in bytes */

/* Returns 1 for the next job and 0 at the end. A bad line gives -1, and reading may go on. */
int workfile_next(struct lines *file, struct workline *line, struct error *err);

/* The n of the heading "[Worker #n]" that is in force after this line, given the one before it.
 * It is 0 at the top of a file, and under any other heading. */
unsigned workfile_worker(const char *text, unsigned before);
