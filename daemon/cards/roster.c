#include "daemon/cards/roster.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/record.h"
#include "protocol/control.h"

#define ROSTER_FILE "gpus"

static const struct record_format format = {"gpus", 1, 1 << 20};

struct saving {
    struct roster *roster;
    json_t *fields;
};

json_t *roster_read(const struct state *state)
{
    struct record record;
    struct error err;
    if (record_load(state->dir, ROSTER_FILE, &format, &record, &err) < 0)
        return err.kind == ERROR_NEWER ? NULL : json_object();
    json_t *stored = json_incref(record.fields);
    record_free(&record);
    return stored;
}

static const char *text_of(const json_t *entry, const char *key)
{
    const char *text = json_string_value(json_object_get(entry, key));
    return text ? text : "";
}

/* Takes the GPU's entry out of `unclaimed`. */
static void recognise(struct gpu *gpu, json_t *unclaimed)
{
    const struct device_info *info = &gpu->device.info;
    char id[DEVICE_ID_SIZE];
    device_stable_id(&gpu->device, id);

    const json_t *entry = json_object_get(unclaimed, id);
    if (strcmp(text_of(entry, "name"), info->name) != 0)
        return;
    speeds_from_json(&gpu->speeds, json_object_get(entry, "speeds"));
    if (strcmp(text_of(entry, "driver"), info->driver) != 0) {
        log_warning("gpu %u: its driver has changed from %s to %s; kernels will be built and tuned "
                    "again, and its speed compared",
                    gpu->device.number, text_of(entry, "driver"), info->driver);
        gpu->old_driver_speeds = gpu->speeds;
    }
    json_object_del(unclaimed, id);
}

static void report_missing(struct cards *cards, json_t *unclaimed)
{
    const char *id = NULL;
    json_t *entry = NULL;
    json_object_foreach (unclaimed, id, entry)
        if (json_is_true(json_object_get(entry, "is_gpu")))
            notice_set(cards->events->notices, text_printf("missing-%s", id).chars,
                       "The %s (%s) was here at the last start, and is gone. See `owld devices`.",
                       text_of(entry, "name"), id);
}

void roster_recall(struct roster *roster, json_t *stored)
{
    struct cards *cards = roster->cards;
    roster->stored = stored;
    json_t *unclaimed = json_copy(stored);
    for (size_t i = 0; i < cards->count; i++)
        recognise(&cards->gpus[i], unclaimed);

    /* Other cards instead of them, as a batch scheduler deals them, are no loss. */
    bool fewer = cards->count < json_object_size(stored) || !cards->gpus[0].device.info.is_gpu;
    if (fewer && !*cards->config->devices && !cards->events->attended)
        report_missing(cards, unclaimed);
    json_decref(unclaimed);
}

/* Speeds can be measured again, so a failure is not worth a word. */
static void save(void *data)
{
    struct saving *saving = data;
    struct error ignored;
    record_save(saving->roster->cards->queue->state->dir, ROSTER_FILE, NULL, &format,
                saving->fields, NULL, 0, &ignored);
}

static void on_saved(void *data)
{
    struct saving *saving = data;
    json_decref(saving->roster->stored);
    saving->roster->stored = saving->fields;
    saving->roster->saving = false;
    loop_changed(saving->roster->cards->loop);
    free(saving);
}

void roster_save(struct roster *roster)
{
    const struct cards *cards = roster->cards;
    if (!roster->stored || !cards->count || roster->saving)
        return;
    json_t *fields = json_object();
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        const struct device_info *info = &gpu->device.info;
        char id[DEVICE_ID_SIZE];
        device_stable_id(&gpu->device, id);
        json_object_set_new(fields, id,
                            json_pack("{so so sb so}", "name", control_text(info->name), "driver",
                                      control_text(info->driver), "is_gpu", info->is_gpu, "speeds",
                                      speeds_to_json(&gpu->speeds)));
    }
    if (json_equal(fields, roster->stored)) {
        json_decref(fields);
        return;
    }
    struct saving *saving = memory_new(1, sizeof *saving);
    *saving = (struct saving){roster, fields};
    roster->saving = true;
    loop_offload(cards->loop, save, on_saved, saving);
}
