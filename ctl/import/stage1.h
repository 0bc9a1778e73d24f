/* stage1.h: gives the daemon each finished stage 1 of P-1 that the folder holds. They go on its
 * shelf, where any job for their exponent finds them. */
#pragma once

#include "ctl/import/session.h"

int stage1_send_all(struct session *session, struct error *err);
