/* resend.h: taking refused results back into the outbox, at the operator's word. */
#pragma once

#include "daemon/primenet/client.h"

void primenet_reopen_refused(struct primenet *client, completion *done, void *data);
