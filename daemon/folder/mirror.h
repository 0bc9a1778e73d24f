/* mirror.h: keeps the queue in step with the lines of worktodo.txt. For the loop thread.
 *
 * A job notes the keys of the lines that it stands for, and their workers. A line is finished once
 * it has had a job, and none that notes it has work left. A job whose lines have all gone is no
 * longer wanted. */
#pragma once

#include "daemon/cards/cards.h"

struct mirror {
    struct queue *queue;
    const struct cards *cards;
    json_t *taken; /* a set of the keys of the file that have had a job */
    bool is_adding;
    bool is_behind; /* a line is yet to be taken */
};

/* A new set of the keys that may leave the file once the first `count` jobs of the outbox are
 * delivered. With `spares_undone`, only those that have a result do. */
json_t *mirror_finished(struct mirror *mirror, size_t count, bool spares_undone);

/* `keys` are those of the file, as it is now. */
void mirror_update(struct mirror *mirror, json_t *keys);
