/* metrics.h: status as Prometheus text, for owlctl and for an optional HTTP listener. */
#pragma once

#include "daemon/jobs/disk.h"

/* `status` is the reply to that request. The caller frees the text. */
char *metrics_text(const json_t *status, const struct config *config, const struct disk *disk,
                   const struct events *events);
