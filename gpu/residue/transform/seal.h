/* seal.h: tells whether a table on the device still holds what it was given. */
#pragma once

#include "gpu/device/launcher.h"

struct seal {
    size_t size; /* 0 for a buffer that is meant to change */
    unsigned long crc;
};

struct seal seal_of(const void *data, size_t size);

/* Reads the buffer back. Returns 1 if it has changed, 0 if it has not, or -1. */
int seal_is_broken(struct seal seal, struct launcher *launcher, struct buffer *buffer,
                   struct error *err);
