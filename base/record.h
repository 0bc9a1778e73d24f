/* record.h: the one format of every file that owld stores for itself.
 *
 *     owld <type> <version>\n  <one line of JSON>\n  <body>  <8 hex digits>\n
 *
 * The digits are the CRC-32 of all that comes before them. Calls block on the disk. */
#pragma once

#include <jansson.h>

#include "base/store.h"

struct record_format {
    const char *type; /* one word */
    unsigned version; /* the one written, and the highest read */
    size_t limit;     /* the largest file read, in bytes */
};

struct record {
    unsigned version;
    json_t *fields;
    const char *body;
    size_t body_size;
    char *file; /* owns the body */
};

/* Durable, as store_replace is. The body is the `count` parts, joined. */
int record_save(int dir, const char *name, const char *previous, const struct record_format *format,
                const json_t *fields, const struct iovec *body, size_t count, struct error *err);

/* As store_create is: for one of many that are synced together. It has no body. */
int record_create(int dir, const char *name, const struct record_format *format,
                  const json_t *fields, struct error *err);

/* Fails with ERROR_DAMAGED, ERROR_NEWER or ERROR_SYSTEM (code ENOENT if there is no such file). */
int record_load(int dir, const char *name, const struct record_format *format,
                struct record *record, struct error *err);

void record_free(struct record *record);
