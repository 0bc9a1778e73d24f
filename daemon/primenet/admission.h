/* admission.h: making jobs of what a server has assigned, with no work done twice. */
#pragma once

#include "daemon/history/past.h"
#include "daemon/primenet/client.h"
#include "protocol/coverage.h"

enum { ADMISSION_JOBS_MAX = REMAINDER_LINES_MAX };

/* Whether all is known that decides about a listed assignment: every job, and the disk's room. */
bool admission_can_judge(const struct primenet *client);

/* A job without an id that does all the line's work, and so can take its id; or NULL. */
struct job *admission_find_twin(const struct primenet *client, const struct workline *line);

/* Makes jobs for the lane's worker of as much of the arrival as no other work covers, and returns
 * their count. It sets the arrival's outcome. */
size_t admission_make_jobs(const struct lane *lane, const struct past *past,
                           struct arrival *arrival, struct job *jobs[ADMISSION_JOBS_MAX]);
