/* readings.h: what a card's sensors say. Nothing here changes a card's settings. Calls may block in
 * a driver, and one thread at a time may make them. */
#pragma once

#include <math.h>

#include "gpu/device/discover.h"

/* Each is NAN where the card does not tell. */
struct readings {
    double celsius, watts, megahertz;
    double joules; /* since some moment of the driver's choosing */
};

#define NO_READINGS ((struct readings){NAN, NAN, NAN, NAN})

/* From NVIDIA's management library, which is loaded at the first call. Returns whether that knows
 * the card. */
bool nvml_read(const struct device_info *info, struct readings *readings);

/* From the kernel's hwmon files, as AMD's and Intel's drivers have them, in /sys under `root`,
 * which is "" for the real one. */
struct readings hwmon_read(const char *root, const char *pci);
