#include "daemon/cards/seatings.h"

#include <string.h>
#include <sys/param.h>

void seatings_configure(struct seatings *seatings, const struct gpu_config *settings)
{
    const struct gpu_config *before = &seatings->settings;
    if (settings->transform != before->transform || settings->memory != before->memory ||
        strcmp(settings->shape, before->shape) != 0)
        seatings->learnt = 0;
    seatings->settings = *settings;
}

void seatings_learn(struct seatings *seatings, const struct seating *seating)
{
    seatings->each[seatings->learnt++ % SEATINGS_MAX] = *seating;
}

const struct seating *seatings_find(const struct seatings *seatings, uint64_t exponent)
{
    for (size_t i = 0; i < MIN(seatings->learnt, SEATINGS_MAX); i++)
        if (seating_holds(&seatings->each[i], exponent))
            return &seatings->each[i];
    return NULL;
}
