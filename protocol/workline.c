#include "protocol/workline.h"

#include <inttypes.h>
#include <math.h>

bool workline_is_test(const struct workline *line)
{
    return kind_of(line->type)->outcome == OUTCOME_VERDICT;
}

bool workline_is_repeatable(const struct workline *line)
{
    return kind_of(line->type)->is_random && !line->sigma && !line->assignment_id[0];
}

double workline_effort(const struct workline *line)
{
    if (kind_of(line->type)->has_levels)
        return exp2(line->bit_hi) - exp2(line->bit_lo);
    return (double)line->exponent;
}

struct text workline_describe(const struct workline *line)
{
    const struct kind *kind = kind_of(line->type);
    if (kind->has_levels)
        return text_printf("%s M%" PRIu64 " %u-%u", kind->name, line->exponent, line->bit_lo,
                           line->bit_hi);
    return text_printf("%s M%" PRIu64, kind->name, line->exponent);
}
