/* supply.h: what each GPU asks the servers for, and when. */
#pragma once

#include "daemon/primenet/client.h"

const struct primenet_preference *supply_preference(const struct gpu *gpu);
bool supply_can_run(const struct gpu *gpu, enum work_type type);
struct primenet_wish supply_wish(const struct gpu *gpu);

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
struct job *supply_find(struct primenet *client, const struct workline *line);

/* Whether supply_find sees every job that a server may list. */
bool supply_knows_all(const struct primenet *client);
