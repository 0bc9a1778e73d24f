/* recent.h: the last few finished jobs and the credit earned, for the page. */
#pragma once

#include "daemon/history/database.h"

/* Adds "recent" and "totals" to `details`, or a "history_error". It blocks on the disk. */
void recent_read(struct database *database, json_t *details);
