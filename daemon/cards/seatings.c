#include "daemon/cards/seatings.h"

#include <sys/param.h>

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
