#include <string.h>

#include "base/log.h"
#include "gpu/device/cuda/cuda.h"

int cuda_check(const struct cuda_api *api, int status, const char *action, struct error *err)
{
    if (status == 0)
        return 0;
    if (status == CU_ERROR_OUT_OF_MEMORY)
        return error_set(err, ERROR_MEMORY, "%s: the device is out of memory", action);
    const char *text = NULL;
    api->cuGetErrorString(status, &text);
    return error_set(err, ERROR_DEVICE, "%s: CUDA error %d, %s", action, status,
                     text ? text : "which has no name");
}

/* The two drivers number their cards differently. */
int cuda_find_card(struct cuda_api *api, const struct device_info *info, int *card,
                   struct error *err)
{
    if (cuda_api_load(api, err) < 0)
        return -1;
    if (cuda_check(api, api->cuInit(0), "start CUDA", err) < 0)
        return -1;
    for (int ordinal = 0; api->cuDeviceGet(card, ordinal) == 0; ordinal++) {
        unsigned char bytes[UUID_BYTES];
        char uuid[UUID_TEXT];
        if (cuda_check(api, api->cuDeviceGetUuid_v2(bytes, *card), "identify a card", err) < 0)
            return -1;
        uuid_spell(uuid, bytes);
        if (strcmp(uuid, info->uuid) == 0)
            return 0;
    }
    return error_set(err, ERROR_DEVICE, "CUDA shows no card with the UUID '%s'", info->uuid);
}

static uint64_t size_or_zero(const struct cuda_api *api, int attribute, int card)
{
    int size = 0;
    return api->cuDeviceGetAttribute(&size, attribute, card) == 0 ? (uint64_t)size : 0;
}

void cuda_describe(struct device_info *info)
{
    struct cuda_api api;
    struct error err;
    int card = 0;
    if (cuda_find_card(&api, info, &card, &err) < 0) {
        log_debug("%s has only what OpenCL offers: %s", info->name, err.text);
        return;
    }
    info->cache = size_or_zero(&api, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, card);
    info->extended_local_memory =
        size_or_zero(&api, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, card);
}
