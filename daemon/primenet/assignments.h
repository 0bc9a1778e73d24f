/* assignments.h: getting assignments from PrimeNet. */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_recover, step_reserve, step_fetch_cert, step_fetch, step_settle;

/* Gives the job this id, or none for good, and ends the step. */
void assignment_set_id(struct lane *lane, struct job *job, const char *id);
