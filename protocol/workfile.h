/* workfile.h: what a work file has beyond its lines. */
#pragma once

#include "base/lines.h"
#include "protocol/workline.h"

enum { WORKFILE_MAX = 64 << 20 }; /* in bytes */

/* The n of the heading "[Worker #n]" that is in force after this line, given the one before it.
 * It is 0 at the top of a file, and under any other heading. */
unsigned workfile_worker(const char *text, unsigned before);
