/* aside.h: results that are set aside: refused by the server, or withheld as they were made
 * offline. They go out, or count as sent, only at the operator's word. For the loop thread. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/history/query.h"

/* Takes offline results out of the outbox. One with a proof stays until there is a user to send
 * as, since its folder is needed anyway. */
void aside_withhold_offline(struct queue *queue);

struct recall {
    struct query *queries; /* which jobs, by `jobs` and `exponents` */
    size_t query_count;
    bool only_refused;

    /* Readies a job's notes for another try, or marks its results as accepted. */
    void (*prepare)(struct job *job);

    completion *done;
    void *data;
    size_t count; /* of the jobs recalled, for `done` */
};

/* Puts the jobs back in the outbox, but for those that then have nothing left to send. The recall
 * must last until it is done. */
void aside_recall(struct history *history, struct recall *recall);
