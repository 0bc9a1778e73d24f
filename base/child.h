/* child.h: running another program to its end, with no shell. It blocks. */
#pragma once

#include "base/error.h"

enum { CHILD_OUTPUT_MAX = 64 << 10 };

enum child_end { CHILD_NOT_STARTED, CHILD_EXITED, CHILD_SIGNALLED, CHILD_OVERDUE };

struct child {
    const char *const *argv; /* the first is the program's path */
    const char *input;
    double seconds; /* after which it is killed, with its process group */

    enum child_end end;
    char output[CHILD_OUTPUT_MAX]; /* the start of its standard output and error, as text */
};

/* Returns 0 if it exits with 0. */
int child_run(struct child *child, struct error *err);
