/* client.h: what the parts of the PrimeNet client share. */
#pragma once

#include "daemon/jobs/source.h"
#include "daemon/primenet/lane.h"
#include "daemon/schedule/scheduler.h"

/* What the client stores for itself. */
struct identity {
    bool loaded, unsaved, save_failed, guid_is_saved;
    char guid[PRIMENET_HEX_DIGITS + 1], hardware_hash[PRIMENET_HEX_DIGITS + 1];
    bool asking;       /* the server may hold an assignment that the queue lacks */
    bool obsolete;     /* the server has ruled out this version */
    json_t *spent_ids; /* keys: assignments that we are done with, but a server may still list */
};

/* A GPU as the servers know it, under its index in cards.gpus. */
struct remote_worker {
    bool preference_sent, preference_refused, uses_alternative;
    bool recover, recover_tf1g; /* a reply that held work may have been lost */
    long recover_index;         /* the next assignment to list, downward; 0 before the count */
    unsigned empty_replies;
    double fetch_at;
};

/* The proof on its way out. */
struct upload {
    uint64_t job; /* whose file has been checked */
    char md5[MD5_DIGITS + 1];
    uint64_t size, first, last;
    char *url;
    bool flowing; /* the server is waiting for the bytes from first to last */
};

typedef void transaction_answered(struct lane *lane, const struct primenet_reply *reply);

enum { LANE_TRANSACTIONS, LANE_UPLOADS, LANE_CERTS, LANE_TF1G, LANE_COUNT };

struct primenet {
    struct source source;
    struct loop *loop;
    const struct config *config;
    struct notices *notices;
    struct queue *queue;
    struct cards *cards;
    const struct scheduler *scheduler;

    bool started;
    struct network network;
    struct lane lanes[LANE_COUNT];
    STAILQ_HEAD(, sync_waiter) waiters;
    bool reopening; /* refused jobs are on their way back to the outbox */

    struct identity identity;
    bool registered, options_sent, options_refused;
    long options_counter;
    char account[PRIMENET_NAME_MAX + 1]; /* the user, as the server spells it */
    transaction_answered *on_answer;
    bool reserving;         /* the transaction in flight may make an assignment */
    double forecast_at;     /* when the finish times for check-ins were worked out */
    double promised_at;     /* the end that the check-in in flight promises */
    uint64_t first_new_job; /* the lowest id given since start-up */
    double opened_by;       /* until then, a check-in waits for a resumed job's progress */

    struct remote_worker workers[DEVICES_MAX];
    bool recovery_failed;
    char stray_id[ASSIGNMENT_ID_DIGITS + 1]; /* an assignment to give back that has no job */
    double cert_at;                          /* when to ask for CERT work */
    unsigned cert_worker;
    unsigned certs_owed; /* for each proof that we upload, we offer at once to certify one */

    struct upload upload;

    json_t *tf1g_jobs, *tf1g_lines; /* the batch in flight: ids, and their result lines */
    double tf1g_submit_at;
    unsigned tf1g_refusals; /* batches in a row of which nothing was accepted */
};

/* The worker under which the servers know the job. */
unsigned job_worker(const struct primenet *client, const struct job *job);

/* The server's list for the lane's worker is to be compared with the queue. */
void client_suspect_loss(struct lane *lane);
