/* devices.h: choosing devices by the names that `owld devices` shows. */
#pragma once

#include "base/text.h"
#include "gpu/device/device.h"

enum { DEVICES_MAX = 64, DEVICE_ID_SIZE = 48 };

struct chosen_device {
    unsigned number; /* its position among all devices */
    struct device_info info;
};

/* All the devices, GPUs first. Returns how many there are. It may block in a driver. */
size_t devices_list(struct chosen_device all[DEVICES_MAX]);

/* Copies those of them that `spec` asks for, and returns how many. `spec` lists numbers, PCI
 * addresses or UUIDs, with commas or spaces between. NULL or "" means every GPU or, if there is
 * none, every other device. `missing` tells of what it asks for in vain, or has an empty text. */
size_t devices_pick(const char *spec, const struct chosen_device *all, size_t count,
                    struct chosen_device chosen[DEVICES_MAX], struct error *missing);

/* Both of those, but it fails if anything is missing. */
int devices_choose(const char *spec, struct chosen_device chosen[DEVICES_MAX], struct error *err);

/* Fails if `spec` has a name that no device could ever have. */
int devices_check_spec(const char *spec, struct error *err);

/* Whether the device is among them, even if they were listed by another process. */
bool devices_include(const struct chosen_device *devices, size_t count,
                     const struct chosen_device *device);

/* Renews the driver's handle on a device, which may have moved in the list or gone. */
int devices_find_again(struct chosen_device *device, struct error *err);

/* Opens the first device that `spec` chooses, with the default cache. */
struct device *devices_open_first(const char *spec, struct error *err);

/* Whether one number, PCI address or UUID names the device. */
bool device_is_named(const struct chosen_device *device, const char *name);

/* The name that lasts longest: its UUID, else its PCI address, else its number. */
struct text device_stable_id(const struct chosen_device *device);
