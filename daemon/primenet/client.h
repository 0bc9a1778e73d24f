/* client.h: what the parts of the PrimeNet client share. */
#pragma once

#include "daemon/primenet/lane.h"

/* What the client stores for itself. */
struct identity {
    bool loaded, unsaved, save_failed, guid_is_saved;
    char guid[PRIMENET_HEX_DIGITS + 1], hardware_hash[PRIMENET_HEX_DIGITS + 1];
    bool asking;       /* the server may hold an assignment that the queue lacks */
    bool obsolete;     /* the server has ruled out this version */
    json_t *spent_ids; /* keys: assignments that we are done with, but a server may still list */
};

/* A GPU as the servers know it, under its index in daemon.gpus. */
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
    struct daemon *daemon;
    struct http *http; /* NULL once stopped */
    uv_timer_t timer;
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

/* client.c: runs the lanes within so many seconds. */
void client_look_in(struct primenet *client, double seconds);

/* identity.c */
void identity_renew(struct identity *identity);
void identity_spend_id(struct identity *identity, const char *id);

/* Begins to load or save the identity, if either is due, and returns whether it did. */
bool identity_sync(struct lane *lane);

/* account.c */
extern const struct step step_register, step_set_options;

/* Sends the request, which it releases. It deals with failures, and with the error codes that mean
 * the same for every transaction; `answered` gets the other replies, and must end the step. */
void transact(struct lane *lane, json_t *request, transaction_answered *answered);

/* "error 7, the server's words". */
struct error transaction_refusal(const struct primenet_reply *reply);

/* supply.c: what each GPU wants. */
const struct primenet_preference *supply_preference(const struct gpu *gpu);
bool supply_can_run(const struct gpu *gpu, enum work_type type);
struct primenet_wish supply_wish(const struct gpu *gpu);

/* Whether the daemon takes new work at all. */
bool supply_is_open(const struct daemon *daemon);

/* Makes the GPU that is shortest of work from this server the lane's worker, and returns how many
 * assignments it lacks; 0 if all have enough. */
size_t supply_shortage(struct lane *lane, bool tf1g);

/* The server had nothing usable for the lane's worker, which asks again later. */
void supply_postpone(struct lane *lane, const char *reason);

/* The lane's worker asks for nothing for hours, and the operator is told why. */
void supply_suspend(struct lane *lane, const char *reason);

/* A new job for the lane's worker, or NULL if it cannot run the line. */
struct job *supply_take(struct lane *lane, const struct workline *line, struct error *err);

/* The job in the queue or the outbox that is this assignment, or NULL. */
struct job *supply_find(struct daemon *daemon, const struct workline *line);

/* Whether supply_find sees every job that a server may list. */
bool supply_knows_all(const struct daemon *daemon);

/* assignments.c */
extern const struct step step_recover, step_reserve, step_fetch_cert, step_fetch, step_settle;

/* The server's list for the lane's worker is to be compared with the queue. */
void assignment_suspect_loss(struct lane *lane);

/* Gives the job this id, or none for good, and ends the step. */
void assignment_set_id(struct lane *lane, struct job *job, const char *id);

/* upkeep.c */
extern const struct step step_check_in, step_give_back;
unsigned job_worker(const struct daemon *daemon, const struct job *job);

/* outbox.c */
extern const struct step step_report;
bool outbox_awaits_upload(const struct lane *lane, const struct job *job);

/* The account that the job's proof belongs to. */
const char *outbox_account(const struct job *job);

/* Whether the server's answer to the result leaves open that it does not have it. */
bool outbox_is_in_doubt(const struct job *job);

/* Prepares a refused job for another try. Any thread may call it. */
void outbox_forget_refusal(struct job *job);

/* Retires the job, whose proof has been uploaded or else cannot be, and ends the step. */
void outbox_close(struct lane *lane, struct job *job, const char *proof_refusal);

/* upload.c, cert.c, tf1g.c */
extern const struct step step_upload, step_cert_start;
extern const struct step step_tf1g_submit, step_tf1g_release, step_tf1g_recover, step_tf1g_fetch;
