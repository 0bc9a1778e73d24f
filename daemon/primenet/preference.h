/* preference.h: what work each GPU asks the servers for, and whether it could do that well. */
#pragma once

#include "daemon/cards/cards.h"
#include "protocol/primenet.h"

/* The one that is set, or else the first that suits the GPU. */
const struct primenet_preference *preference_of(const struct gpu *gpu);

bool preference_is_tf1g(const struct gpu *gpu);
bool preference_allows(const struct gpu *gpu, enum work_type type);

/* The limits to send with the GPU's request. */
struct primenet_wish preference_wish(const struct cards *cards, const struct gpu *gpu);

/* Returns 0 unless the GPU prefers tests that the settings or the disk would leave with a poor
 * proof, whose certification costs someone else much of the test again. */
int preference_check_proofs(const struct cards *cards, const struct gpu *gpu, struct error *err);

/* The same for one assignment, which any GPU may run. `power` is the one that the server asks for,
 * or PROOF_POWER_AUTO. */
int preference_check_line(const struct cards *cards, const struct workline *line, int power,
                          struct error *err);
