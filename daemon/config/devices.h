/* devices.h: choosing devices by the names that `owld devices` shows. */
#pragma once

#include "gpu/device/device.h"

enum { DEVICES_MAX = 64, DEVICE_ID_SIZE = 48 };

struct chosen_device {
    unsigned number; /* its position among all devices */
    struct device_info info;
};

/* `spec` lists numbers, PCI addresses or UUIDs, with commas or spaces between. NULL or "" means
 * every GPU or, if there is none, every other device. Returns how many it chose, which is at least
 * one. It may block in a driver. */
int devices_choose(const char *spec, struct chosen_device chosen[DEVICES_MAX], struct error *err);

/* The same, but a name that matches nothing is passed over, and `err` tells of it; its text is
 * empty if there was none. One card that has gone must not stop the others. */
int devices_choose_present(const char *spec, struct chosen_device chosen[DEVICES_MAX],
                           struct error *err);

/* Renews the driver's handle on a device, which may have moved in the list or gone. */
int devices_find_again(struct chosen_device *device, struct error *err);

/* Opens the first device that `spec` chooses, with the default cache. */
struct device *devices_open_first(const char *spec, struct error *err);

/* Whether one number, PCI address or UUID names the device. */
bool device_is_named(const struct chosen_device *device, const char *name);

/* The name that lasts longest: its UUID, else its PCI address, else its number. */
void device_stable_id(const struct chosen_device *device, char id[DEVICE_ID_SIZE]);
