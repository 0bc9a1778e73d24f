/* pending.h: the events that the hook has yet to hear, kept in the state directory until it has.
 * The disk follows from the thread pool, so the hook runs even when that fails. For the loop
 * thread.
 *
 * An event has a "key", which names its file; its "order", a time in microseconds; and the
 * "message" for the hook. */
#pragma once

#include <jansson.h>

#include "daemon/report/notices.h"

struct pending {
    struct loop *loop;
    int state_dir;

    json_t *primes, *others; /* events by key, oldest first */
    json_t *changes;         /* for the disk, by key: an event to save, or null to delete one */
    bool writing;
    double failed_at; /* when a write last did, or 0 */
};

/* Loads what the last process left. */
void pending_open(struct pending *pending, struct loop *loop, int state_dir,
                  struct notices *notices);

/* One whose key is there already is not added twice. */
void pending_add(struct pending *pending, json_t *event);

void pending_remove(struct pending *pending, const json_t *event);

/* The oldest prime, else the oldest of the others, else NULL. */
json_t *pending_first(const struct pending *pending);

size_t pending_count(const struct pending *pending);

/* Starts to write the changes, unless a write is under way or failed in the last `retry_seconds`.
 */
void pending_save(struct pending *pending, double retry_seconds);

/* Writes an array of events at once. Any thread may call it; it blocks. */
int pending_store(int state_dir, const json_t *events, struct error *err);
