/* leaving.h: retiring a node: it gives back what has not begun, and finishes and reports the rest.
 * For the loop thread. */
#pragma once

#include "daemon/schedule/scheduler.h"

/* What stands between the node and having no assignment. */
struct holdings {
    size_t working;         /* assigned jobs that have work left */
    size_t unsent;          /* jobs to report or to give back */
    bool is_settled;        /* there is neither, and the source has no more to do */
    bool is_return_refused; /* a server holds work that it will not take back */
    bool is_clear;          /* it is settled, and no return is refused */
};

struct holdings leaving_count(const struct scheduler *scheduler);

/* The jobs to give back. The caller frees the ids. */
struct id_list leaving_list(const struct queue *queue, bool begun_too);

/* Does what is due while scheduler->leaving is set, and tells the log once nothing is held. */
void leaving_update(struct scheduler *scheduler);
