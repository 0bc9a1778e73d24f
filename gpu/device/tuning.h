/* tuning.h: what timing has found out, remembered by device model, driver and kernel source.
 * It is a cache: a lost entry is measured again. */
#pragma once

#include "gpu/device/device.h"

/* `sources` is the list, ending in NULL, of the kernel sources that the finding depends on.
 * Returns a new reference, or NULL. */
json_t *tuning_recall(struct device *device, const char *const *sources, const char *topic);

void tuning_remember(struct device *device, const char *const *sources, const char *topic,
                     const json_t *finding);
