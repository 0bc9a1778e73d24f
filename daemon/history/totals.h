/* totals.h: sums over the jobs that a query finds. Calls block on the disk. */
#pragma once

#include "daemon/history/query.h"

/* Whether totals can be grouped by this: "day", "month", "card" or "kind". */
bool totals_can_group_by(const char *name);

/* For an open query, an array with an object for each group, in order: its name as "group", and
 * the sums "jobs", "seconds", "joules", "errors", "credit" and "discoveries". */
json_t *totals_ask(struct database *database, const struct query *query, const char *by,
                   struct error *err);
