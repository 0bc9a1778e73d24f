/* identity.h: the computer's identity, and the little else that the client must remember, in the
 * state directory. For the loop thread. */
#pragma once

#include <sys/queue.h>

#include "daemon/loop/loop.h"
#include "protocol/primenet.h"

struct identity {
    /* Stored. Change them with the calls below. */
    char guid[PRIMENET_HEX_DIGITS + 1], hardware_hash[PRIMENET_HEX_DIGITS + 1];
    bool asking;            /* the server may hold an assignment that the queue lacks */
    bool obsolete;          /* the server has ruled out this version */
    json_t *fates;          /* see identity_fate */
    uint64_t releases_owed; /* a bit for each worker that has dropped a job of mersenne.ca's */
    bool does_small_work;   /* the last assignment had a small exponent, so a CERT may too */
    double cert_debt;       /* bytes of start values beyond what the daily volume has paid for, */
    time_t cert_debt_at;    /* at this time */

    bool is_unused; /* made since start-up, and nothing has been asked for */
    bool guid_is_saved;

    /* Its own. */
    struct loop *loop;
    int dir;
    bool loaded, unsaved, busy, save_failed;
    double saved_at;
    STAILQ_HEAD(, identity_waiter) waiters;
};

/* `dir` is the open state directory. Nothing is read until the first identity_sync. */
void identity_init(struct identity *identity, struct loop *loop, int dir);

/* Whether it has been loaded, and the disk has all its changes. */
bool identity_is_synced(const struct identity *identity);

/* Whether that should come before the next request. A new GUID must. Other changes can wait a
 * moment, as in a burst, or longer for a full disk, which is not to hold up the results. */
bool identity_is_sync_due(const struct identity *identity);

/* Brings that about, and then calls `done`, unless it is NULL, later from the loop. */
void identity_sync(struct identity *identity, completion *done, void *data);

/* Becomes another computer. Either may be NULL or empty, for a random one. */
void identity_replace(struct identity *identity, const char *guid, const char *hardware_hash);

void identity_set_guid(struct identity *identity, const char *guid);
void identity_set_asking(struct identity *identity, bool asking);
void identity_set_obsolete(struct identity *identity, bool obsolete);
void identity_set_release_owed(struct identity *identity, unsigned worker, bool is_owed);
void identity_set_small_work(struct identity *identity, bool does_small_work);
void identity_set_cert_debt(struct identity *identity, double bytes);

/* What has become of an assignment that has no job, should a server still list it. */
enum fate {
    FATE_UNKNOWN,
    FATE_LEFT_ALONE, /* it is left as it is, as when its result has been set aside */
    FATE_VOID,       /* it is over: it is given back, and a result goes without its id */
};

/* `name` is an id, or for mersenne.ca a description of the job. The latest 10,000 are kept. */
enum fate identity_fate(const struct identity *identity, const char *name);
void identity_set_fate(struct identity *identity, const char *name, enum fate fate);
