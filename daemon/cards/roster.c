#include "daemon/cards/roster.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/record.h"
#include "base/task.h"
#include "daemon/report/notices.h"
#include "protocol/control.h"

#define ROSTER_FILE "gpus"

static const struct record_format format = {"gpus", 1, 1 << 20};
static const double patience_seconds = 5;

struct discovery {
    char spec[sizeof((struct config *)0)->devices];
    bool lenient;
    int dir;

    struct chosen_device devices[DEVICES_MAX];
    int count;
    struct error err;
    json_t *remembered; /* NULL if the file must be left alone */
};

struct saving {
    struct daemon *daemon;
    json_t *fields;
};

static void discover(void *data)
{
    struct discovery *discovery = data;
    struct record record;
    if (record_load(discovery->dir, ROSTER_FILE, &format, &record, &discovery->err) == 0)
        discovery->remembered = json_incref(record.fields);
    else if (discovery->err.kind != ERROR_NEWER)
        discovery->remembered = json_object();
    record_free(&record);
    discovery->count = (discovery->lenient ? devices_choose_present : devices_choose)(
        discovery->spec, discovery->devices, &discovery->err);
}

void roster_discover(struct daemon *daemon)
{
    struct discovery *discovery = memory_new(1, sizeof *discovery);
    memcpy(discovery->spec, daemon->config.devices, sizeof discovery->spec);
    discovery->lenient = !daemon->options.devices;
    discovery->dir = daemon->state->dir;
    daemon->discovery = task_start(discover, discovery);
    for (double end = clock_seconds() + patience_seconds;
         !task_is_done(daemon->discovery) && clock_seconds() < end;)
        clock_sleep(0.002);
}

static const char *text_of(const json_t *entry, const char *key)
{
    const char *text = json_string_value(json_object_get(entry, key));
    return text ? text : "";
}

/* Takes the GPU's entry out of `unclaimed`. */
static void introduce(struct gpu *gpu, json_t *unclaimed)
{
    const struct device_info *info = &gpu->device.info;
    char id[DEVICE_ID_SIZE];
    device_stable_id(&gpu->device, id);
    log_info("gpu %u: %s%s%s, %s", gpu->device.number, info->name, *info->pci ? ", PCI " : "",
             info->pci, text_size((double)info->memory).chars);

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

static void report_missing(struct daemon *daemon, json_t *unclaimed)
{
    const char *id = NULL;
    json_t *entry = NULL;
    json_object_foreach (unclaimed, id, entry)
        if (json_is_true(json_object_get(entry, "is_gpu")))
            notice_set(daemon, text_printf("missing-%s", id).chars,
                       "The %s (%s) was here at the last start, and is gone. See `owld devices`.",
                       text_of(entry, "name"), id);
}

int roster_update(struct daemon *daemon, struct error *err)
{
    if (!daemon->discovery)
        return 0;
    if (!task_is_done(daemon->discovery))
        return daemon->now > daemon->config.hang_seconds
                   ? error_set(err, ERROR_DEVICE,
                               "the OpenCL driver hangs while listing its devices")
                   : 0;
    struct discovery *discovery = task_join(daemon->discovery);
    daemon->discovery = NULL;
    daemon->roster = discovery->remembered;
    *err = discovery->err;

    json_t *unclaimed = json_copy(daemon->roster);
    for (int i = 0; i < discovery->count; i++) {
        daemon->gpus[daemon->gpu_count++].device = discovery->devices[i];
        introduce(&daemon->gpus[i], unclaimed);
    }
    if (daemon->gpu_count) {
        roster_configure(daemon);
        if (*err->text)
            notice_set(daemon, "missing", "Running without a configured GPU: %s", err->text);
        /* Other cards in their place, as a batch scheduler deals them, are no loss. */
        bool fewer = daemon->gpu_count < json_object_size(daemon->roster) ||
                     !daemon->gpus[0].device.info.is_gpu;
        if (fewer && !*discovery->spec && !daemon->one_off)
            report_missing(daemon, unclaimed);
        if (!*discovery->spec && !daemon->gpus[0].device.info.is_gpu)
            log_warning("no GPU was found, so the CPU does the work; `owld devices` says why");
    }
    json_decref(unclaimed);
    free(discovery);
    return daemon->gpu_count ? 1 : -1;
}

void roster_configure(struct daemon *daemon)
{
    const struct config *config = &daemon->config;
    for (size_t i = 0; i < daemon->gpu_count; i++)
        daemon->gpus[i].config = config_for_gpu(config, &daemon->gpus[i].device);

    for (size_t i = 0; i < config->section_count && daemon->gpu_count; i++) {
        bool applies = false;
        for (size_t j = 0; j < daemon->gpu_count; j++)
            applies |= daemon->gpus[j].config == &config->sections[i].settings;
        if (!applies)
            log_warning("the section [gpu %s] applies to no GPU in use", config->sections[i].name);
    }
}

/* Speeds can be measured again, so a failure is not worth a word. */
static void save(void *data)
{
    struct saving *saving = data;
    struct error ignored;
    record_save(saving->daemon->state->dir, ROSTER_FILE, NULL, &format, saving->fields, NULL, 0,
                &ignored);
}

static void on_saved(void *data)
{
    struct saving *saving = data;
    json_decref(saving->daemon->roster);
    saving->daemon->roster = saving->fields;
    saving->daemon->saving_roster = false;
    daemon_changed(saving->daemon);
    free(saving);
}

void roster_save(struct daemon *daemon)
{
    if (!daemon->roster || !daemon->gpu_count || daemon->saving_roster)
        return;
    json_t *fields = json_object();
    for (const struct gpu *gpu = daemon->gpus; gpu < daemon->gpus + daemon->gpu_count; gpu++) {
        const struct device_info *info = &gpu->device.info;
        char id[DEVICE_ID_SIZE];
        device_stable_id(&gpu->device, id);
        json_object_set_new(fields, id,
                            json_pack("{so so sb so}", "name", control_text(info->name), "driver",
                                      control_text(info->driver), "is_gpu", info->is_gpu, "speeds",
                                      speeds_to_json(&gpu->speeds)));
    }
    if (json_equal(fields, daemon->roster)) {
        json_decref(fields);
        return;
    }
    struct saving *saving = memory_new(1, sizeof *saving);
    *saving = (struct saving){daemon, fields};
    daemon->saving_roster = true;
    daemon_offload(daemon, save, on_saved, saving);
}
