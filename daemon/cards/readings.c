#include "daemon/cards/readings.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/store.h"
#include "base/text.h"

/* ---- NVML, as nvml.h declares it ---- */

enum { NVML_SUCCESS = 0, NVML_TEMPERATURE_GPU = 0, NVML_CLOCK_SM = 1 };

struct nvml {
    int (*init)(void);
    int (*find_by_uuid)(const char *uuid, void **card);
    int (*find_by_pci)(const char *address, void **card);
    int (*celsius)(void *card, int sensor, unsigned *value);
    int (*milliwatts)(void *card, unsigned *value);
    int (*megahertz)(void *card, int clock, unsigned *value);
    int (*millijoules)(void *card, unsigned long long *value);
};

#define LOAD(library, member, name) ((member) = (__typeof__(member))dlsym(library, name))

static bool load(struct nvml *nvml)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    return library && LOAD(library, nvml->init, "nvmlInit_v2") &&
           LOAD(library, nvml->find_by_uuid, "nvmlDeviceGetHandleByUUID") &&
           LOAD(library, nvml->find_by_pci, "nvmlDeviceGetHandleByPciBusId_v2") &&
           LOAD(library, nvml->celsius, "nvmlDeviceGetTemperature") &&
           LOAD(library, nvml->milliwatts, "nvmlDeviceGetPowerUsage") &&
           LOAD(library, nvml->megahertz, "nvmlDeviceGetClockInfo") &&
           LOAD(library, nvml->millijoules, "nvmlDeviceGetTotalEnergyConsumption");
}

/* NULL on a machine without the library, or without the driver. */
static const struct nvml *open_nvml(void)
{
    static struct nvml nvml;
    static bool tried, is_open;
    if (!tried)
        is_open = load(&nvml) && nvml.init() == NVML_SUCCESS;
    tried = true;
    return is_open ? &nvml : NULL;
}

/* A partition of a card has a UUID of its own, and shares the card's address. */
static bool find_card(const struct nvml *nvml, const struct device_info *info, void **card)
{
    const struct text uuid = text_printf("GPU-%s", info->uuid);
    if (*info->uuid && nvml->find_by_uuid(uuid.chars, card) == NVML_SUCCESS)
        return true;
    return *info->pci && nvml->find_by_pci(info->pci, card) == NVML_SUCCESS;
}

bool nvml_read(const struct device_info *info, struct readings *readings)
{
    const struct nvml *nvml = open_nvml();
    void *card = NULL;
    if (!nvml || !find_card(nvml, info, &card))
        return false;
    unsigned value = 0;
    unsigned long long energy = 0;
    *readings = NO_READINGS;
    if (nvml->celsius(card, NVML_TEMPERATURE_GPU, &value) == NVML_SUCCESS)
        readings->celsius = value;
    if (nvml->milliwatts(card, &value) == NVML_SUCCESS)
        readings->watts = value / 1e3;
    if (nvml->megahertz(card, NVML_CLOCK_SM, &value) == NVML_SUCCESS)
        readings->megahertz = value;
    if (nvml->millijoules(card, &energy) == NVML_SUCCESS)
        readings->joules = (double)energy / 1e3;
    return true;
}

/* ---- hwmon, in the units of the kernel's Documentation/hwmon/sysfs-interface.rst ---- */

enum { SYSFS_FILE_MAX = 1 << 16 };

static double read_number(const char *path)
{
    struct error ignored;
    size_t size = 0;
    char *text = store_read(AT_FDCWD, path, SYSFS_FILE_MAX, &size, &ignored), *end = text;
    double number = text ? strtod(text, &end) : NAN;
    if (end == text)
        number = NAN;
    free(text);
    return number;
}

/* The number in the first of the card's files that matches and can be read. */
static double read_first(const char *root, const char *pci, const char *files)
{
    char *pattern = memory_printf("%s/sys/bus/pci/devices/%s/hwmon/hwmon*/%s", root, pci, files);
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    double number = NAN;
    for (size_t i = 0; i < found.gl_pathc && isnan(number); i++)
        number = read_number(found.gl_pathv[i]);
    globfree(&found);
    free(pattern);
    return number;
}

struct readings hwmon_read(const char *root, const char *pci)
{
    struct readings readings = {
        .celsius = read_first(root, pci, "temp?_input") / 1e3,
        .watts = read_first(root, pci, "power1_average") / 1e6,
        .megahertz = read_first(root, pci, "freq1_input") / 1e6,
        .joules = read_first(root, pci, "energy?_input") / 1e6,
    };
    if (isnan(readings.watts))
        readings.watts = read_first(root, pci, "power1_input") / 1e6;
    return readings;
}
