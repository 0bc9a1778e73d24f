#include "gpu/residue/transform/ladder.h"

#include <math.h>
#include <string.h>

/* Below FINE_FROM words, launches cost more than the words do, so two rungs an octave are enough.
 */
enum { SHORTEST = 1 << 10, FINE_FROM = 1 << 18, LONGEST = 1 << 28, OCTAVE = 256 };

uint64_t ladder_next(const struct field *field, uint64_t length)
{
    static const unsigned coarse[] = {256, 384, 0};
    for (uint64_t octave = SHORTEST; octave < LONGEST; octave *= 2)
        for (const unsigned *rung = octave < FINE_FROM ? coarse : field->rungs; *rung; rung++)
            if (octave / OCTAVE * *rung > length)
                return octave / OCTAVE * *rung;
    return 0;
}

struct range ladder_range(const struct field *field, uint64_t length)
{
    return (struct range){
        (uint64_t)fmax(MIN_DEVICE_EXPONENT, ceil(field->min_bits(length) * (double)length)),
        (uint64_t)fmin(RING_MAX_EXPONENT, field->max_bits(length) * (double)length)};
}

bool ladder_serves(const struct field *field, uint64_t length, struct demand demand)
{
    if (demand.min_length_field && strcmp(demand.min_length_field, field->name) != 0)
        demand.min_length = 0;
    /* A sum of products has the variance of half as many squares, and that grows as 16^bits. */
    const double headroom = demand.terms > 2 ? log2(demand.terms / 2.0) / 4 : 0;
    return length >= demand.min_length && demand.exponent >= ladder_range(field, length).least &&
           (double)demand.exponent <= (field->max_bits(length) - headroom) * (double)length;
}

uint64_t ladder_first(const struct field *field, struct demand demand)
{
    uint64_t length = ladder_next(field, 0);
    while (length && !ladder_serves(field, length, demand))
        length = ladder_next(field, length);
    return length;
}
