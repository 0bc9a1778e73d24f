/* cache.h: the folder that holds built programs and tuning. Anything in it may be lost. */
#pragma once

#include "base/record.h"
#include "gpu/device/device.h"

struct cache_key {
    char name[48];
};

/* Creates the folder if need be. Returns its descriptor, or -1 after a warning. */
int cache_open(const char *path);

/* A file name that depends on the device's model and driver, `sources` and `detail`. */
struct cache_key cache_key(const struct device *device, const char *const *sources,
                           const char *detail);

bool cache_load(const struct device *device, const struct cache_key *key, struct record *record);

/* Also drops the entry that was used least recently, once the folder is full. */
void cache_save(const struct device *device, const struct cache_key *key, const json_t *fields,
                const struct iovec *body);
