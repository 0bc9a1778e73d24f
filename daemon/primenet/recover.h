/* recover.h: comparing PrimeNet's list of our assignments with the queue, to take what is lacking.
 */
#pragma once

#include "daemon/primenet/client.h"

extern const struct step step_recover;

/* Has the lists of every worker compared, on both servers. */
void recover_all(struct primenet *client);

/* Whether a server may still hold work for us that no job has. */
bool recover_is_pending(const struct primenet *client);
