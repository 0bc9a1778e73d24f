#include "gpu/device/tuning.h"

#include "gpu/device/cache.h"

json_t *tuning_recall(struct device *device, const char *const *sources, const char *topic)
{
    struct cache_key key = cache_key(device, sources, topic);
    struct record record;
    if (!cache_load(device, &key, &record))
        return NULL;
    json_t *finding = json_incref(json_object_get(record.fields, "finding"));
    record_free(&record);
    return finding;
}

void tuning_remember(struct device *device, const char *const *sources, const char *topic,
                     const json_t *finding)
{
    struct cache_key key = cache_key(device, sources, topic);
    json_t *fields = json_pack("{ss ss so}", "device", device->info.name, "topic", topic, "finding",
                               json_deep_copy(finding));
    cache_save(device, &key, fields, NULL);
    json_decref(fields);
}
