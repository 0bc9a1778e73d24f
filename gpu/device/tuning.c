#include "gpu/device/tuning.h"

#include "gpu/device/cache.h"

json_t *tuning_recall(struct device *device, const char *const *sources, const char *topic)
{
    struct cache_key key = cache_key(device, sources, topic);
    struct record record;
    if (!json_object_get(device->findings, key.name) && cache_load(device, &key, &record)) {
        json_object_set(device->findings, key.name, json_object_get(record.fields, "finding"));
        record_free(&record);
    }
    return json_deep_copy(json_object_get(device->findings, key.name));
}

void tuning_remember(struct device *device, const char *const *sources, const char *topic,
                     const json_t *finding)
{
    struct cache_key key = cache_key(device, sources, topic);
    json_t *fields = json_pack("{ss ss so}", "device", device->info.name, "topic", topic, "finding",
                               json_deep_copy(finding));
    json_object_set(device->findings, key.name, json_object_get(fields, "finding"));
    cache_save(device, &key, fields, NULL);
    json_decref(fields);
}
