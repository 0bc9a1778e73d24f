/* Stands in for NVIDIA's management library. It knows the cards whose UUIDs start with "a", and
 * any card at c2:00.0. A symbolic link in the folder $FAULTS sets each reading: celsius, milliwatts
 * and megahertz. One that is absent is not supported, and one that is "hang" does that. If the link
 * `counter` is there, energy is counted at that many milliwatts. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { SUCCESS = 0, INVALID_ARGUMENT = 2, NOT_SUPPORTED = 3, NOT_FOUND = 6 };
enum { TEMPERATURE_GPU = 0, CLOCK_SM = 1 };

static int the_card;

static int look_up(const char *name, unsigned *value)
{
    char path[512], text[32] = "";
    snprintf(path, sizeof path, "%s/%s", getenv("FAULTS"), name);
    if (readlink(path, text, sizeof text - 1) < 0)
        return NOT_SUPPORTED;
    while (strcmp(text, "hang") == 0)
        pause();
    *value = (unsigned)strtoul(text, NULL, 10);
    return SUCCESS;
}

int nvmlInit_v2(void)
{
    return SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **card)
{
    *card = &the_card;
    return strncmp(uuid, "GPU-a", 5) == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char *address, void **card)
{
    *card = &the_card;
    return strcmp(address, "0000:c2:00.0") == 0 ? SUCCESS : NOT_FOUND;
}

int nvmlDeviceGetTemperature(void *card, int sensor, unsigned *value)
{
    if (card != &the_card || sensor != TEMPERATURE_GPU)
        return INVALID_ARGUMENT;
    return look_up("celsius", value);
}

int nvmlDeviceGetPowerUsage(void *card, unsigned *value)
{
    return card == &the_card ? look_up("milliwatts", value) : INVALID_ARGUMENT;
}

int nvmlDeviceGetClockInfo(void *card, int clock, unsigned *value)
{
    if (card != &the_card || clock != CLOCK_SM)
        return INVALID_ARGUMENT;
    return look_up("megahertz", value);
}

int nvmlDeviceGetTotalEnergyConsumption(void *card, unsigned long long *millijoules)
{
    unsigned milliwatts = 0;
    const int status = card == &the_card ? look_up("counter", &milliwatts) : INVALID_ARGUMENT;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    *millijoules =
        (unsigned long long)(milliwatts * ((double)now.tv_sec + 1e-9 * (double)now.tv_nsec));
    return status;
}
