/* intake.h: taking the assignments that PrimeNet makes, and losing none.
 *
 * A reply can be lost after the server has made an assignment. So `asking` is on the disk before
 * any such request leaves, and stays until the queue has all that was answered. After a failure,
 * or a start with `asking` set, the server's list is compared with the queue: see recover.h. */
#pragma once

#include "daemon/primenet/client.h"

/* Takes `asking` off the disk once the queue has all. */
extern const struct step step_settle;

/* Whether another assignment can be taken: few that were declined are yet to be given back. */
bool intake_is_ready(const struct primenet *client);

/* Has an assignment given back that no job has. */
void intake_add_stray(struct primenet *client, const char *id);

/* Sends a request that may make an assignment for the lane's worker, and releases it. The first
 * time, it only puts `asking` on the disk, and the step begins again. Returns whether it sent. */
bool intake_ask(struct lane *lane, json_t *request, transaction_answered *answered);

/* The server's list for the worker is to be compared with the queue, from its start. */
void intake_suspect_loss(struct primenet *client, unsigned worker);

/* Whether the server may hold an assignment that no job has. */
bool intake_is_unsure(const struct primenet *client);

/* Queues the assignment in a reply, as far as its work is new, and ends the step. If nothing of it
 * can be used, it is given back. Then `judged` learns the outcome. It may be NULL, as may the
 * preference that the work was asked for under. */
void intake_take(struct lane *lane, const struct primenet_reply *reply,
                 const struct primenet_preference *preference, intake_judged *judged);

/* Gives the job this id, or with "" none for good, and ends the step. */
void intake_set_id(struct lane *lane, struct job *job, const char *id);
