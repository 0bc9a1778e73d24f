/* intake.h: taking the assignments that PrimeNet makes, and losing none.
 *
 * A reply can be lost after the server has made an assignment. So `asking` is on the disk before
 * any such request leaves, and stays until the queue has all that was answered. After a failure,
 * or a start with `asking` set, the server's list is compared with the queue: see recover.h. */
#pragma once

#include "daemon/primenet/client.h"

/* Takes `asking` off the disk once the queue has all. */
extern const struct step step_settle;

/* Whether another assignment can be taken: the last that was declined has been given back. */
bool intake_is_ready(const struct primenet *client);

/* Sends a request that may make an assignment for the lane's worker, and releases it. The first
 * time, it only puts `asking` on the disk, and the step begins again. Returns whether it sent. */
bool intake_ask(struct lane *lane, json_t *request, transaction_answered *answered);

/* The server's list for the worker is to be compared with the queue, from its start. */
void intake_suspect_loss(struct primenet *client, unsigned worker);

/* Whether the server may hold an assignment that no job has. */
bool intake_is_unsure(const struct primenet *client);

struct intake {
    struct workline line;
    struct error why_not;
};

/* Queues the assignment in a reply, unless we have it, and ends the step. One that we cannot use
 * is given back. Returns whether that made new work. */
bool intake_take(struct lane *lane, const struct primenet_reply *reply, struct intake *intake);

/* Gives the job this id, or with "" none for good, and ends the step. */
void intake_set_id(struct lane *lane, struct job *job, const char *id);
