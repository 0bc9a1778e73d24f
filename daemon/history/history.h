/* history.h: the jobs that have left the outbox. For the loop thread.
 *
 * Such a job is first a folder in reported/, refused/ or withheld/, which costs 8 KiB. About once a
 * second those are filed: copied into the database, and then deleted unless they hold more than
 * their record. Filing a job twice does no harm, so a crash or a failing database loses nothing,
 * and a directory from an owld that had no database is filed in just the same way. */
#pragma once

#include "daemon/history/database.h"
#include "daemon/jobs/queue.h"

/* Work on the database. Errands run one at a time, in order. */
struct errand {
    void (*work)(struct errand *errand, struct database *database); /* on the thread pool */
    void (*done)(struct errand *errand);                            /* then on the loop */
    STAILQ_ENTRY(errand) link;
};

struct history {
    struct queue *queue;
    bool is_new; /* it has never filed a job, and the changes of start-up may not be stored yet */

    /* Its own. */
    struct database database;
    struct errand *errand; /* under way, or NULL */
    STAILQ_HEAD(, errand) errands;
    struct id_list unfiled[TRAY_COUNT];
    bool is_filing;
    double next_filing;
};

/* At start-up, when it may block, and before queue_load. It sets the queue's next id, and its
 * counts of the jobs that are set aside. */
int history_open(struct history *history, struct queue *queue, struct error *err);

/* Files what is due. */
void history_update(struct history *history);

void history_run(struct history *history, struct errand *errand);
