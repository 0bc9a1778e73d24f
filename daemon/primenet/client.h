/* client.h: what the parts of the PrimeNet client share. */
#pragma once

#include "daemon/history/history.h"
#include "daemon/jobs/source.h"
#include "daemon/primenet/identity.h"
#include "daemon/primenet/lane.h"
#include "daemon/schedule/scheduler.h"

/* A GPU as the servers know it, under its index in cards.gpus. */
struct remote_worker {
    bool preference_sent, uses_alternative;
    const struct primenet_preference *fetched_under; /* in its latest request for work */
    bool recover, recover_tf1g; /* the server's list is to be compared with the queue */
    long recover_index;         /* the next assignment to list, downward; 0 before the count */
    bool is_release_refused;    /* by mersenne.ca */
    unsigned empty_replies;
    double fetch_at;
};

/* Gets a reply that is for the request's sender to judge, and must end the step. */
typedef void transaction_answered(struct lane *lane, const struct primenet_reply *reply);

/* Learns of any other outcome, and must not end the step. */
typedef void transaction_failed(struct lane *lane, bool may_have_acted);

/* An assignment that has come. */
struct arrival {
    struct workline line;
    int proof_power;
    const struct primenet_preference *preference; /* that it was asked for under, or NULL */
    enum { ARRIVAL_TAKEN, ARRIVAL_REPEATS_WORK, ARRIVAL_UNUSABLE } outcome;
    struct error why_not; /* ERROR_SYSTEM if other work would fare no better */
};

typedef void intake_judged(struct lane *lane, const struct arrival *arrival);

/* A computer whose work has no smaller exponent takes no smaller CERT. */
enum { SMALL_EXPONENT_END = 50000000 };

enum { LANE_TRANSACTIONS, LANE_UPLOADS, LANE_CERTS, LANE_TF1G, LANE_COUNT };

struct primenet {
    struct source source;
    struct loop *loop;
    const struct config *config;
    struct notices *notices;
    struct queue *queue;
    struct history *history;
    struct cards *cards;
    const struct scheduler *scheduler;

    bool started, was_leaving;
    struct network network;
    struct lane lanes[LANE_COUNT];
    STAILQ_HEAD(, sync_waiter) waiters;
    struct identity identity;
    struct remote_worker workers[DEVICES_MAX];

    /* The rest is by the file that keeps it. */

    struct {
        char guid[PRIMENET_HEX_DIGITS + 1];
        transaction_answered *answered;
        transaction_failed *failed;
    } transaction; /* the one in flight */

    struct {
        bool registered, options_sent;
        long options_counter;
        double options_retry_at;          /* after a refusal; otherwise 0 */
        char user[PRIMENET_NAME_MAX + 1]; /* as the server spells it */
    } account;

    struct {
        bool recovery_failed;
        bool has_begun;         /* the identity has told whether the last run was asking */
        json_t *strays;         /* the ids of assignments to give back that have no job */
        struct arrival arrival; /* while the history is asked about it */
        intake_judged *judged;
    } intake;

    struct {
        json_t *refused;   /* an object, with the ids that the server has not taken back as keys */
        bool is_relisting; /* the server's list is about to show which of them it still holds */
    } give_back;

    struct {
        double retry_at;  /* after the server has refused the program */
        double looked_at; /* for a job to reserve */
    } reserve;

    struct {
        double poll_at;
        unsigned wanted, worker; /* how many more to ask for until then, and for which GPU next */
    } cert_fetch;

    struct {
        double forecast_at;     /* when the finish times were worked out */
        double promised_at;     /* the end that the check-in in flight promises */
        struct workline line;   /* its assignment */
        uint64_t interim;       /* the iteration of its residue, or 0 */
        uint64_t first_new_job; /* the lowest id given since start-up */
        double opened_by;       /* until then, a check-in waits for a resumed job's progress */
    } check_in;

    struct {
        bool is_repeat, closes; /* the result in flight */
        unsigned refusals;      /* of fetched work, in a row */
    } report;

    struct upload {
        uint64_t job; /* whose file has been checked */
        char md5[MD5_DIGITS + 1];
        uint64_t size, first, last;
        char *url;
        bool flowing; /* the server is waiting for the bytes from first to last */
    } upload;

    struct {
        json_t *jobs, *lines; /* the batch in flight: ids, and their result lines */
        double submit_at;
        unsigned refusals; /* batches in a row of which nothing was accepted */
    } tf1g;
};

/* The worker under which the servers know the job. */
unsigned client_worker_of(const struct primenet *client, const struct job *job);

/* Whether it is mersenne.ca that deals with the job. */
bool client_is_tf1g(const struct job *job);

/* The lane's job, or NULL if it has gone meanwhile. */
struct job *client_job(const struct lane *lane);

/* We have closed the assignment, or given it back. */
void client_note_closed(struct primenet *client, const char *id);

/* Makes the lane wait until the disk has the identity, unless it does. Returns whether it waits. */
bool client_sync_identity(struct lane *lane);

/* The computer and its options are to be sent again. */
void client_forget_registration(struct primenet *client);
void client_forget_options(struct primenet *client);
