#include "daemon/config/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/memory.h"
#include "base/paths.h"

/* lspci, sysfs and nvidia-smi write a zero domain with 0, 4 and 8 digits. */
static const char *without_zero_domain(const char *pci)
{
    size_t zeros = strspn(pci, "0");
    return pci[zeros] == ':' && strchr(pci + zeros + 1, ':') ? pci + zeros + 1 : pci;
}

/* nvidia-smi puts "GPU-" before a UUID. */
static const char *bare_uuid(const char *uuid)
{
    return strncasecmp(uuid, "GPU-", 4) == 0 ? uuid + 4 : uuid;
}

bool device_is_named(const struct chosen_device *device, const char *name)
{
    const struct device_info *info = &device->info;
    if (name[strspn(name, "0123456789")] == '\0')
        return *name && strtoul(name, NULL, 10) == device->number;
    return (*info->uuid && strcasecmp(bare_uuid(name), bare_uuid(info->uuid)) == 0) ||
           (*info->pci &&
            strcasecmp(without_zero_domain(name), without_zero_domain(info->pci)) == 0);
}

void device_stable_id(const struct chosen_device *device, char id[DEVICE_ID_SIZE])
{
    const struct device_info *info = &device->info;
    if (*info->uuid || *info->pci)
        snprintf(id, DEVICE_ID_SIZE, "%s", *info->uuid ? info->uuid : info->pci);
    else
        snprintf(id, DEVICE_ID_SIZE, "%u", device->number);
}

static void mark_named(const char *spec, const struct chosen_device *all, size_t count,
                       bool *wanted, struct error *err)
{
    char *names = memory_printf("%s", spec), *rest = NULL;
    for (char *name = strtok_r(names, ", ", &rest); name; name = strtok_r(NULL, ", ", &rest)) {
        size_t i = 0;
        while (i < count && !device_is_named(&all[i], name))
            i++;
        if (i < count)
            wanted[i] = true;
        else
            error_set(err, ERROR_INPUT, "there is no device \"%s\"; `owld devices` lists them",
                      name);
    }
    free(names);
}

int devices_choose_present(const char *spec, struct chosen_device chosen[DEVICES_MAX],
                           struct error *err)
{
    size_t count = 0;
    struct device_info *found = devices_discover(&count);
    count = count < DEVICES_MAX ? count : DEVICES_MAX;
    bool wanted[DEVICES_MAX] = {false}, is_named = spec && spec[strspn(spec, ", ")];
    for (size_t i = 0; i < count; i++) {
        chosen[i] = (struct chosen_device){(unsigned)i, found[i]};
        wanted[i] = !is_named && found[i].is_gpu == found[0].is_gpu; /* GPUs come first */
    }
    free(found);
    if (count == 0)
        return error_set(err, ERROR_DEVICE,
                         "no OpenCL device; `owld devices` gives the likely cause");
    *err->text = '\0';
    if (is_named)
        mark_named(spec, chosen, count, wanted, err);

    int kept = 0;
    for (size_t i = 0; i < count; i++)
        if (wanted[i])
            chosen[kept++] = chosen[i];
    return kept ? kept : -1;
}

int devices_choose(const char *spec, struct chosen_device chosen[DEVICES_MAX], struct error *err)
{
    int count = devices_choose_present(spec, chosen, err);
    return *err->text ? -1 : count;
}

int devices_find_again(struct chosen_device *device, struct error *err)
{
    size_t count = 0;
    struct device_info *found = devices_discover(&count), *known = &device->info, *match = NULL;
    bool has_address = *known->uuid || *known->pci;
    for (size_t i = 0; i < count; i++)
        if (found[i].id == known->id ||
            (!match && has_address && strcmp(found[i].uuid, known->uuid) == 0 &&
             strcmp(found[i].pci, known->pci) == 0))
            match = &found[i];
    int rc = match ? 0 : error_set(err, ERROR_DEVICE, "the driver no longer lists it");
    if (match)
        *known = *match;
    free(found);
    return rc;
}

struct device *devices_open_first(const char *spec, struct error *err)
{
    struct chosen_device chosen[DEVICES_MAX];
    if (devices_choose(spec, chosen, err) < 0)
        return NULL;
    char *cache = path_of_cache();
    struct device *device = device_open(&chosen[0].info, cache, err);
    free(cache);
    return device;
}
