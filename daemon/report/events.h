/* events.h: what the operator hears of, through the log, the notices and the hook. */
#pragma once

#include "daemon/daemon.h"

/* The notice that a job earns by reaching its place, as a prime or a refused result; or NULL. */
json_t *event_notice(const struct daemon *daemon, const struct job *job);

/* Each of these is called once the fact is on the disk. */
void event_finished(struct daemon *daemon, const struct job *job);
void event_refused(struct daemon *daemon, const struct job *job);

void event_gpu_failed(struct daemon *daemon, const struct gpu *gpu);
void event_low_disk(struct daemon *daemon);
