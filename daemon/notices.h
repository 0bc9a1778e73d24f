/* notices.h: what `owlctl status` tells the operator, until it is cleared or acknowledged. */
#pragma once

#include "daemon/daemon.h"

/* Replaces the notice under `key`, and logs it if its text is new. It lasts until a restart. */
PRINTF_LIKE(3) void notice_set(struct daemon *daemon, const char *key, const char *format, ...);
void notice_clear(struct daemon *daemon, const char *key);
