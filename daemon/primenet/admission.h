/* admission.h: making jobs of what a server has assigned, with no work done twice. */
#pragma once

#include "daemon/primenet/client.h"
#include "protocol/coverage.h"

enum { ADMISSION_JOBS_MAX = REMAINDER_LINES_MAX };

/* Whether all is known that decides about a listed assignment: every job, and the disk's room. */
bool admission_can_judge(const struct primenet *client);

/* A job without an id that does all the line's work, and so can take its id; or NULL. */
struct job *admission_find_twin(const struct primenet *client, const struct workline *line);

/* Makes jobs for the lane's worker of as much of the line as no other work covers, and returns
 * their count. With 0, `why_not` has the reason: ERROR_SYSTEM if other work would fare no better.
 */
size_t admission_make_jobs(const struct lane *lane, const struct workline *line, int proof_power,
                           struct job *jobs[ADMISSION_JOBS_MAX], struct error *why_not);
