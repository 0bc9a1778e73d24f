/* folder.h: a work folder as the source of work and the sink of results, for those who let
 * AutoPrimeNet or their own scripts talk to the servers. For the loop thread.
 *
 * About once a second the thread pool visits the folder. A finished job leaves the outbox only once
 * its results and proof are there and its line is gone, so a crash neither loses nor repeats it. */
#pragma once

#include "daemon/jobs/source.h"
#include "daemon/schedule/scheduler.h"

/* Of the folder that the configuration names. It lasts as long as the process. */
struct source *folder_source(const struct scheduler *scheduler);
