#include "daemon/config/devices.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/memory.h"
#include "base/paths.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define SEPARATORS ", \t"

/* lspci, sysfs and nvidia-smi write a zero domain with 0, 4 and 8 digits. */
static const char *without_zero_domain(const char *pci)
{
    size_t zeros = strspn(pci, "0");
    if (pci[zeros] == ':' && strchr(pci + zeros + 1, ':'))
        return pci + zeros + 1;
    return pci;
}

/* nvidia-smi puts "GPU-" before a UUID. */
static const char *bare_uuid(const char *uuid)
{
    return strncasecmp(uuid, "GPU-", 4) == 0 ? uuid + 4 : uuid;
}

bool device_is_named(const struct chosen_device *device, const char *name)
{
    const struct device_info *info = &device->info;
    if (text_is_made_of(name, DIGITS))
        return strtoul(name, NULL, 10) == device->number;
    if (*info->uuid && strcasecmp(bare_uuid(name), bare_uuid(info->uuid)) == 0)
        return true;
    return *info->pci && strcasecmp(without_zero_domain(name), without_zero_domain(info->pci)) == 0;
}

struct text device_stable_id(const struct chosen_device *device)
{
    if (*device->info.uuid)
        return text_printf("%s", device->info.uuid);
    if (*device->info.pci)
        return text_printf("%s", device->info.pci);
    return text_printf("%u", device->number);
}

bool devices_include(const struct chosen_device *devices, size_t count,
                     const struct chosen_device *device)
{
    for (size_t i = 0; i < count; i++)
        if (devices[i].info.is_gpu == device->info.is_gpu &&
            device_is_named(&devices[i], device_stable_id(device).chars))
            return true;
    return false;
}

static bool could_be_a_name(const char *name)
{
    if (strchr(name, ':'))
        return text_is_made_of(name, HEX_DIGITS ":.") && strchr(name, '.');
    if (strchr(name, '-'))
        return text_is_made_of(bare_uuid(name), HEX_DIGITS "-") &&
               strlen(bare_uuid(name)) == 2 * UUID_BYTES + 4;
    return text_is_made_of(name, DIGITS);
}

int devices_check_spec(const char *spec, struct error *err)
{
    char *names = memory_printf("%s", spec), *rest = names;
    int rc = 0;
    for (char *name; rc == 0 && (name = strsep(&rest, SEPARATORS));)
        if (*name && !could_be_a_name(name))
            rc = error_set(err, ERROR_INPUT,
                           "there is no device \"%s\": that is no number, PCI address or UUID, as "
                           "`owld devices` shows them",
                           name);
    free(names);
    return rc;
}

size_t devices_list(struct chosen_device all[DEVICES_MAX])
{
    size_t count = 0;
    struct device_info *found = devices_discover(&count);
    count = MIN(count, DEVICES_MAX);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct chosen_device){(unsigned)i, found[i]};
    free(found);
    return count;
}

static void mark_named(const char *spec, const struct chosen_device *all, size_t count,
                       bool *wanted, struct error *missing)
{
    char *names = memory_printf("%s", spec), *rest = names;
    for (char *name; (name = strsep(&rest, SEPARATORS));) {
        size_t i = 0;
        while (i < count && !device_is_named(&all[i], name))
            i++;
        if (i < count)
            wanted[i] = true;
        else if (*name)
            error_set(missing, ERROR_INPUT, "there is no device \"%s\"; `owld devices` lists them",
                      name);
    }
    free(names);
}

size_t devices_pick(const char *spec, const struct chosen_device *all, size_t count,
                    struct chosen_device chosen[DEVICES_MAX], struct error *missing)
{
    *missing->text = '\0';
    if (count == 0) {
        error_set(missing, ERROR_DEVICE, "no OpenCL device; `owld devices` gives the likely cause");
        return 0;
    }
    bool wanted[DEVICES_MAX] = {false};
    if (spec && spec[strspn(spec, SEPARATORS)]) {
        mark_named(spec, all, count, wanted, missing);
    } else {
        for (size_t i = 0; i < count; i++)
            wanted[i] = all[i].info.is_gpu == all[0].info.is_gpu;
    }

    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (wanted[i])
            chosen[kept++] = all[i];
    return kept;
}

int devices_choose(const char *spec, struct chosen_device chosen[DEVICES_MAX], struct error *err)
{
    struct chosen_device all[DEVICES_MAX];
    const size_t listed = devices_list(all);
    const size_t count = devices_pick(spec, all, listed, chosen, err);
    return *err->text ? -1 : (int)count;
}

static bool has_same_address(const struct device_info *a, const struct device_info *b)
{
    return (*a->uuid || *a->pci) && strcmp(a->uuid, b->uuid) == 0 && strcmp(a->pci, b->pci) == 0;
}

int devices_find_again(struct chosen_device *device, struct error *err)
{
    struct chosen_device all[DEVICES_MAX];
    const size_t count = devices_list(all);
    const struct device_info *match = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct device_info *info = &all[i].info;
        if (info->id == device->info.id || (!match && has_same_address(info, &device->info)))
            match = info;
    }
    if (!match)
        return error_set(err, ERROR_DEVICE, "the driver no longer lists it");
    device->info = *match;
    return 0;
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
