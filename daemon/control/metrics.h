/* metrics.h: status as Prometheus text, for owlctl and for an optional HTTP listener. */
#pragma once

#include "daemon/control/listener.h"
#include "daemon/jobs/disk.h"

/* `status` is the reply to that request. The caller frees the text. */
char *metrics_text(const json_t *status, const struct config *config, const struct disk *disk,
                   const struct events *events, size_t *size);

struct metrics_page {
    char *(*print)(void *data, size_t *size);
    void *data;
    struct listener *listener;
};

int metrics_listen(struct metrics_page *page, struct loop *loop, const char *where,
                   struct error *err);
