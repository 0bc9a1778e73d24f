#include "daemon/revival/lookout.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/child.h"
#include "base/field.h"
#include "base/memory.h"
#include "base/self.h"

enum { LISTING_SECONDS = 300 };

static struct chosen_device device_from_json(const json_t *entry)
{
    struct chosen_device device = {(unsigned)field_integer(entry, "number")};
    struct device_info *info = &device.info;
    snprintf(info->name, sizeof info->name, "%s", field_text(entry, "name"));
    snprintf(info->pci, sizeof info->pci, "%s", field_text(entry, "pci"));
    snprintf(info->uuid, sizeof info->uuid, "%s", field_text(entry, "uuid"));
    info->is_gpu = field_flag(entry, "is_gpu");
    info->has_fp64 = field_flag(entry, "fp64");
    return device;
}

/* Returns how many there are. */
static size_t list_in_new_process(struct chosen_device all[DEVICES_MAX])
{
    const char *const argv[] = {self_path(), "devices", "--json", NULL};
    struct child *child = memory_new(1, sizeof *child);
    *child = (struct child){argv, "", LISTING_SECONDS};
    struct error ignored; /* it then lists nothing */
    child_run(child, &ignored);

    /* A driver may have printed things of its own. */
    const char *start = strstr(child->output, "{\"devices\"");
    json_t *reply = start ? json_loads(start, JSON_DISABLE_EOF_CHECK, NULL) : NULL;
    const json_t *entries = json_object_get(reply, "devices");
    const size_t count = MIN(json_array_size(entries), DEVICES_MAX);
    for (size_t i = 0; i < count; i++)
        all[i] = device_from_json(json_array_get(entries, i));
    json_decref(reply);
    free(child);
    return count;
}

static int look(struct lookout *lookout, struct config *config, struct error *err)
{
    if (config_read(lookout->options, config, err) < 0)
        return -1;
    struct chosen_device all[DEVICES_MAX];
    const size_t listed = list_in_new_process(all);
    struct error missing;
    lookout->count = devices_pick(config->devices, all, listed, lookout->chosen, &missing);
    for (size_t i = 0; i < lookout->count; i++)
        if (config_check_gpu(config, &lookout->chosen[i], err) < 0)
            return -1;
    if (self_is_pinned())
        return error_set(err, ERROR_DEVICE,
                         "a thread is stuck inside the kernel; reset the card or reboot");
    return 0;
}

void lookout_run(void *data)
{
    struct lookout *lookout = data;
    struct config *config = memory_new(1, sizeof *config);
    lookout->obstructed = look(lookout, config, &lookout->obstacle) < 0;
    free(config);
}
