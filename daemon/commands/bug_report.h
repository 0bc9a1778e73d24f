/* bug_report.h: one page for a stranger to read, about a device that may crash or hang. */
#pragma once

#include "gpu/device/discover.h"

/* Runs `tests` in a process of its own. Prints what that prints and then, briefly, what it and its
 * drivers logged and how it ended, all without personal data. Returns an exit status.
 * Call it before any driver, as those start threads. */
int bug_report_run(int (*tests)(void *data), void *data);

void bug_report_describe(const struct device_info *info);
