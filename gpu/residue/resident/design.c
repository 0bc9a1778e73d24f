#include "gpu/residue/resident/design.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_THREADS = 1024, MAX_RESIDENTS = 64, BANKS = 8 };

#define NUMBERS "%u.%u.%u.%u/%u,%ux%u,%u"

struct shape_name design_name(const struct design *design)
{
    struct shape_name name;
    const unsigned *radix = design->radix;
    snprintf(name.text, sizeof name.text, "%s/" NUMBERS, design->field->name, radix[FIRST],
             radix[SECOND], radix[THIRD], radix[CORE], design->members, design->threads,
             design->residents, design->ptx);
    return name;
}

static bool is_within(unsigned value, unsigned least, unsigned most)
{
    return value >= least && value <= most;
}

bool design_parse(const char *text, struct design *design)
{
    char field[16];
    unsigned *radix = design->radix;
    /* NOLINTNEXTLINE(cert-err34-c): a number that overflows does not spell the same again. */
    if (sscanf(text, "%15[^/]/" NUMBERS, field, &radix[FIRST], &radix[SECOND], &radix[THIRD],
               &radix[CORE], &design->members, &design->threads, &design->residents,
               &design->ptx) != 9)
        return false;
    design->field = field_named(field);
    if (design->field != &fp64_field && design->field != &integer_field)
        return false;
    if (!design_has_radices(design) || strcmp(design_name(design).text, text) != 0)
        return false;
    return is_within(design->threads, 1, MAX_THREADS) &&
           is_within(design->members, 1, design->threads / design_member_threads(design)) &&
           is_within(design->residents, 1, MAX_RESIDENTS) && design->ptx <= 1;
}

/* Class -k is the conjugate of class k only if their roots are not real, so real factors must wait
 * for the core. */
bool design_has_radices(const struct design *design)
{
    const unsigned *radix = design->radix;
    if (!is_within(radix[FIRST], 2, MAX_FIRST_RADIX) || !is_within(radix[CORE], 2, MAX_CORE_RADIX))
        return false;
    if (!is_within(radix[SECOND], 1, MAX_MIDDLE_RADIX) ||
        !is_within(radix[THIRD], 1, radix[SECOND] > 1 ? MAX_MIDDLE_RADIX : 1))
        return false;
    return radix[CORE] % design_real_factor(design) == 0;
}

unsigned design_member_threads(const struct design *design)
{
    return MAX(design_span(design), design_places(design));
}

unsigned design_real_factor(const struct design *design)
{
    const unsigned points = design_points(design);
    return design->field->odd_orders ? points / (points & -points) : 1;
}

unsigned design_pitch(const struct design *design)
{
    const unsigned members = design->members;
    return roundup(members * (design_span(design) - 1), BANKS) + members;
}

size_t design_tile_memory(const struct design *design)
{
    return (size_t)design->radix[FIRST] * design_pitch(design) * POINT_SIZE;
}
