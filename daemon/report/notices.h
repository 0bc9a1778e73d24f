/* notices.h: what `owlctl status` tells the operator, until it is cleared or acknowledged. */
#pragma once

#include <jansson.h>

#include "daemon/loop/loop.h"

struct notices {
    struct loop *loop;
    int dir;       /* of those that outlast a restart */
    json_t *shown; /* by key, each with its "text" and "time" */
};

/* Loads those in the open directory `dir`. One that cannot be read stands for itself. */
void notices_open(struct notices *notices, struct loop *loop, int dir);

/* Replaces the notice under `key`, and logs it if its text is new. It lasts until a restart. */
PRINTF_LIKE(3) void notice_set(struct notices *notices, const char *key, const char *format, ...);
void notice_clear(struct notices *notices, const char *key);

/* Writes a notice, which has its "key", to the directory. Any thread may call it; it blocks. */
int notice_store(int dir, const json_t *notice, struct error *err);

/* Shows a notice that has been stored, and takes it over. */
void notice_keep(struct notices *notices, json_t *notice);

bool notice_is_of_prime(const char *key);

/* Clears them all, on the disk too, and then calls `done`. */
void notices_acknowledge(struct notices *notices, completion *done, void *data);
