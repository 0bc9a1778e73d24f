#include "gpu/residue/transform/ladder.h"

#include <math.h>

enum { SHORTEST = 1 << 10, LONGEST = 1 << 28, OCTAVE = 256 };

/* Short lengths have few ways to be split into lines, and tests of one length can share launches.
 * So their rungs are multiples of this: two or four an octave. */
static unsigned rung_spacing(uint64_t octave)
{
    if (octave < 1 << 15)
        return OCTAVE / 2;
    return octave < 1 << 18 ? OCTAVE / 4 : 1;
}

uint64_t ladder_next(const struct field *field, uint64_t length)
{
    for (uint64_t octave = SHORTEST; octave < LONGEST; octave *= 2)
        for (const unsigned *rung = field->rungs; *rung; rung++)
            if (*rung % rung_spacing(octave) == 0 && octave / OCTAVE * *rung > length)
                return octave / OCTAVE * *rung;
    return 0;
}

struct range ladder_range(const struct field *field, uint64_t length)
{
    return (struct range){
        (uint64_t)fmax(MIN_DEVICE_EXPONENT, ceil(field->min_bits(length) * (double)length)),
        (uint64_t)fmin(RING_MAX_EXPONENT, field->max_bits(length) * (double)length)};
}

static double capacity(const struct field *field, uint64_t length)
{
    return field->max_bits(length) * (double)length;
}

/* A length that was too short in one field says as much of the others for the same choice, in which
 * a word holds more bits or fewer. Of the other choice it says nothing. */
static bool is_long_enough(const struct field *field, uint64_t length, struct demand demand)
{
    if (!demand.min_length || !demand.min_length_field)
        return length >= demand.min_length;
    const struct field *strained = field_named(demand.min_length_field);
    if (!strained || strained->choice != field->choice)
        return true;
    if (strained == field)
        return length >= demand.min_length;
    return capacity(field, length) >= capacity(strained, demand.min_length);
}

bool ladder_serves(const struct field *field, uint64_t length, struct demand demand)
{
    if (!is_long_enough(field, length, demand) ||
        demand.exponent < ladder_range(field, length).least)
        return false;
    /* A sum of products has the variance of half as many squares, and that grows as 16^bits. */
    const double headroom = demand.terms > 2 ? log2(demand.terms / 2.0) / 4 : 0;
    return (double)demand.exponent <= capacity(field, length) - headroom * (double)length;
}

uint64_t ladder_first(const struct field *field, struct demand demand)
{
    uint64_t length = ladder_next(field, 0);
    while (length && !ladder_serves(field, length, demand))
        length = ladder_next(field, length);
    return length;
}
