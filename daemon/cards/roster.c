#include "daemon/cards/roster.h"

#include <stdlib.h>

#include "base/field.h"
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

void roster_open(struct roster *roster, json_t *stored)
{
    roster->stored = stored;
}

static struct text notice_key(const char *id)
{
    return text_printf("missing-%s", id);
}

static bool is_missed(const struct roster *roster, const char *id)
{
    return json_object_get(roster->cards->events->notices->shown, notice_key(id).chars) != NULL;
}

void roster_note_absent(struct roster *roster, const struct chosen_device *devices, size_t count)
{
    const char *id = NULL;
    json_t *entry = NULL, *absent = json_object();
    json_object_foreach (roster->stored, id, entry)
        if (field_flag(entry, "is_gpu"))
            json_object_set(absent, id, entry);

    const size_t remembered = json_object_size(absent);
    size_t present = 0;
    for (; present < count && devices[present].info.is_gpu; present++)
        json_object_del(absent, device_stable_id(&devices[present]).chars);

    /* Other cards instead of them, as a batch scheduler deals them, are no loss. */
    if (present >= remembered)
        json_object_clear(absent);
    json_object_foreach (absent, id, entry)
        notice_set(roster->cards->events->notices, notice_key(id).chars,
                   "The %s (%s) was here before, and is gone; see `owld devices`. owld takes it "
                   "when it comes back, or does without it after `owlctl ack`.",
                   field_text(entry, "name"), id);
    json_decref(absent);
}

bool roster_misses_gpus(const struct roster *roster)
{
    const char *id = NULL;
    json_t *entry = NULL;
    json_object_foreach (roster->stored, id, entry)
        if (is_missed(roster, id))
            return true;
    return false;
}

static void recognise(const struct roster *roster, struct gpu *gpu)
{
    const struct device_info *info = &gpu->device.info;
    const json_t *entry = json_object_get(roster->stored, device_stable_id(&gpu->device).chars);
    if (!field_is(entry, "name", info->name))
        return;
    gpu->errors_ever = (uint64_t)field_integer(entry, "errors");
    gpu->failures_ever = (uint64_t)field_integer(entry, "failures");
    speeds_from_json(&gpu->speeds, SPEED_ALONE, json_object_get(entry, "speeds"));
    speeds_from_json(&gpu->speeds, SPEED_IN_COMPANY, json_object_get(entry, "speeds_in_company"));
    if (!field_is(entry, "driver", info->driver)) {
        log_warning("gpu %u: its driver has changed from %s to %s; kernels will be built and tuned "
                    "again, and its speed compared",
                    gpu->device.number, field_text(entry, "driver"), info->driver);
        gpu->old_driver_speeds = gpu->speeds;
    }
}

void roster_recall(struct roster *roster)
{
    for (size_t i = 0; i < roster->cards->count; i++)
        recognise(roster, &roster->cards->gpus[i]);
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
    const char *id = NULL;
    json_t *entry = NULL, *fields = json_object();
    json_object_foreach (roster->stored, id, entry)
        if (is_missed(roster, id))
            json_object_set(fields, id, entry);
    for (const struct gpu *gpu = cards->gpus; gpu < cards->gpus + cards->count; gpu++) {
        const struct device_info *info = &gpu->device.info;
        json_object_set_new(
            fields, device_stable_id(&gpu->device).chars,
            json_pack("{so so sb so so sI sI}", "name", control_text(info->name), "driver",
                      control_text(info->driver), "is_gpu", info->is_gpu, "speeds",
                      speeds_to_json(&gpu->speeds, SPEED_ALONE), "speeds_in_company",
                      speeds_to_json(&gpu->speeds, SPEED_IN_COMPANY), "errors",
                      (json_int_t)gpu->errors_ever, "failures", (json_int_t)gpu->failures_ever));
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
