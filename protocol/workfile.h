/* workfile.h: the jobs of a whole work file, with any of the usual line endings. */
#pragma once

#include "protocol/workline.h"

enum { WORKFILE_MAX = 64 << 20 }; /* in bytes */

/* Set `rest` and `size` to the file's bytes, which must outlive the reading. */
struct workfile {
    const char *rest;
    size_t size;
    unsigned line_number; /* of the line read last, from 1 */
};

/* Returns 1 for the next job and 0 at the end. A bad line gives -1, and reading may go on. */
int workfile_next(struct workfile *file, struct workline *line, struct error *err);
