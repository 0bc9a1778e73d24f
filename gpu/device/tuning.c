#include "gpu/device/tuning.h"

#include "gpu/device/cache.h"

json_t *tuning_recall(struct device *device, const char *const *sources, const char *topic)
{
    struct cache_key key = cache_key(device, sources, topic);
    struct record record;
    struct device *root = device->root;
    pthread_mutex_lock(&root->lock);
    if (!json_object_get(root->findings, key.name) && cache_load(device, &key, &record)) {
        json_object_set(root->findings, key.name, json_object_get(record.fields, "finding"));
        record_free(&record);
    }
    json_t *finding = json_deep_copy(json_object_get(root->findings, key.name));
    pthread_mutex_unlock(&root->lock);
    return finding;
}

void tuning_remember(struct device *device, const char *const *sources, const char *topic,
                     const json_t *finding)
{
    struct cache_key key = cache_key(device, sources, topic);
    json_t *fields = json_pack("{ss ss so}", "device", device->info.name, "topic", topic, "finding",
                               json_deep_copy(finding));
    struct device *root = device->root;
    pthread_mutex_lock(&root->lock);
    json_object_set_new(root->findings, key.name, json_deep_copy(finding));
    cache_save(device, &key, fields, NULL);
    pthread_mutex_unlock(&root->lock);
    json_decref(fields);
}
