/* cuda.h: NVIDIA's own driver, for what its OpenCL neither tells nor allows. */
#pragma once

#include "gpu/device/cuda/api.h"
#include "gpu/device/launcher.h"

/* Returns 0 for a status of 0. Any other becomes ERROR_MEMORY or ERROR_DEVICE. */
int cuda_check(const struct cuda_api *api, int status, const char *action, struct error *err);

/* Starts the driver, and gives its number for the card. */
int cuda_find_card(struct cuda_api *api, const struct device_info *info, int *card,
                   struct error *err);

/* Sets `cache` and `extended_local_memory`, unless the driver is missing or lacks the card. */
void cuda_describe(struct device_info *info);

struct launcher *cuda_launcher_new(struct device *device, struct error *err);
