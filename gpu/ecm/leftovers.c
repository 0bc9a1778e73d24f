#include "gpu/ecm/leftovers.h"

#include <stdlib.h>

#include "base/memory.h"
#include "gpu/number/numbers.h"

void leftovers_add(struct leftovers *leftovers, struct ecm_points points)
{
    leftovers->at = memory_resize(leftovers->at, leftovers->count + 1, sizeof *leftovers->at);
    leftovers->at[leftovers->count++] = points;
}

/* It takes their values out of the whole. */
static struct ecm_points part_of(const struct ecm_points *whole, size_t first, size_t count)
{
    const struct ecm_points part = {
        .sigmas = {whole->sigmas.family, whole->sigmas.first + first, count},
        .reached = whole->reached,
        .values = numbers_make(EDWARDS_VALUES * count),
    };
    for (size_t v = 0; v < EDWARDS_VALUES; v++)
        for (size_t i = 0; i < count; i++)
            mpz_swap(part.values[v * count + i],
                     whole->values[v * whole->sigmas.count + first + i]);
    return part;
}

void leftovers_cut(struct leftovers *leftovers, struct ecm_points *crop, size_t kept)
{
    if (!crop->values) {
        crop->sigmas.count = kept;
        return;
    }
    struct ecm_points whole = *crop;
    *crop = part_of(&whole, 0, kept);
    leftovers_add(leftovers, part_of(&whole, kept, whole.sigmas.count - kept));
    ecm_points_clear(&whole);
}

bool leftovers_take(struct leftovers *leftovers, struct ecm_points *crop)
{
    if (leftovers->count == 0)
        return false;
    *crop = leftovers->at[--leftovers->count];
    return true;
}

double leftovers_reached(const struct leftovers *leftovers)
{
    double sum = 0;
    for (size_t i = 0; i < leftovers->count; i++)
        sum += (double)leftovers->at[i].sigmas.count * (double)leftovers->at[i].reached;
    return sum;
}

void leftovers_clear(struct leftovers *leftovers)
{
    for (size_t i = 0; i < leftovers->count; i++)
        ecm_points_clear(&leftovers->at[i]);
    free(leftovers->at);
    *leftovers = (struct leftovers){0};
}
