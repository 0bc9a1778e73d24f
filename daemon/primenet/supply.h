/* supply.h: when a GPU asks a server for more work. */
#pragma once

#include "daemon/primenet/client.h"

#define ADVICE_CHECK_PREFERENCE "Check its `preference` and exponent range, then run: owlctl reload"

enum supplier { SUPPLIER_PRIMENET, SUPPLIER_TF1G };

/* Makes the GPU that is shortest of work from this server the lane's worker, and returns how many
 * assignments it lacks; 0 if all have enough. */
size_t supply_shortage(struct lane *lane, enum supplier supplier);

/* The lane's worker has been given work. */
void supply_succeed(struct lane *lane);

/* The server had nothing usable for the lane's worker, which asks again later. */
void supply_postpone(struct lane *lane, const char *reason);

/* The worker asks for nothing for hours, and the operator is told why. */
void supply_suspend(struct lane *lane, unsigned worker, const char *reason, const char *advice);

/* Ends every such wait. */
void supply_reset(struct primenet *client);
