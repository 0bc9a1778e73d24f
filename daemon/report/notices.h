/* notices.h: what `owlctl status` tells the operator, until it is cleared or acknowledged. */
#pragma once

#include "daemon/daemon.h"

/* Replaces the notice under `key`, and logs it if its text is new. It lasts until a restart. */
PRINTF_LIKE(3) void notice_set(struct daemon *daemon, const char *key, const char *format, ...);
void notice_clear(struct daemon *daemon, const char *key);

/* Shows a notice from event_notice, which is on the disk too, and takes it over. */
void notice_keep(struct daemon *daemon, json_t *notice);

bool notice_is_of_prime(const char *key);

/* Clears them all, on the disk too, and then calls `done`. */
void notices_acknowledge(struct daemon *daemon, queue_done *done, void *data);
