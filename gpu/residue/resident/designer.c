#include "gpu/residue/resident/designer.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "gpu/residue/resident/estimate.h"
#include "gpu/residue/resident/footprint.h"
#include "gpu/residue/transform/room.h"

enum { SHORTEST = 16, SHORTEST_GUARDED = 32, M61_ORDER = 61, MAX_BITS = 29, USUAL_GROUP = 256 };

/* Round-off doubles with each half bit, and with four times the terms. */
static double max_bits(const struct design *design, const struct ring_options *options)
{
    double headroom = log2(MAX(options->terms, 2) / 2.0) / 4;
    if (options->guarded)
        headroom += log2(GUARDED_STRICTNESS) / 2;
    return fmin(design->field->max_bits(design_length(design)) - headroom, MAX_BITS);
}

/* The deviation of a carry, as a multiple of a word's range, and in bits. */
static double carry_excess(unsigned length, unsigned terms)
{
    return log2((double)length * MAX(terms, 2)) / 2 - 2;
}

/* Mod 2^61 - 1, a flip at frequency 0 adds a power of two to every other word, over the real
 * factor. Without that factor, only one power in 61 is large enough to show. */
static bool shows_every_flip(const struct design *design)
{
    if (design->field == &integer_field && design_real_factor(design) == 1)
        return design_points(design) >= M61_ORDER;
    return design_length(design) >= SHORTEST_GUARDED;
}

static bool is_safe(const struct design *design, uint64_t exponent,
                    const struct ring_options *options)
{
    const unsigned length = design_length(design);
    const double bits = (double)exponent / length;
    if (options->guarded && !shows_every_flip(design))
        return false;
    return bits <= max_bits(design, options) && bits >= carry_excess(length, options->terms) + 3;
}

bool designer_has_narrow_carries(const struct design *design, uint64_t exponent, unsigned terms)
{
    const unsigned length = design_length(design);
    const double bits = (double)exponent / length;
    return design->field == &fp64_field && bits + carry_excess(length, terms) + 3 <= 30;
}

struct search {
    struct room room;
    uint64_t exponent;
    const struct ring_options *options;
    unsigned shortest;
    struct design best;
    double best_cost;
};

static bool fits(const struct search *search, const struct design *design)
{
    return design->ptx <= search->room.ptx && footprint_of(search->room.device, design, 0).fits;
}

static bool serves(const struct search *search, const struct design *design)
{
    return design_length(design) >= search->shortest &&
           is_safe(design, search->exponent, search->options);
}

static void try_groups(struct search *search, struct design design)
{
    const struct device_info *device = search->room.device;
    const unsigned wave = MAX(device->family->wave, 32);
    const unsigned each = design_member_threads(&design), fewest = roundup(each, wave);
    /* A residue that needs more threads than these is as quick on the sweeps. */
    const unsigned unit_threads = room_usual_threads(&search->room);
    for (design.threads = fewest; design.threads <= MAX(fewest, USUAL_GROUP);
         design.threads += wave) {
        design.members = design.threads / each;
        for (design.residents = 1;
             design.residents * design.threads <= unit_threads && fits(search, &design);
             design.residents++) {
            const double cost = estimate_product(&design, device);
            if (cost < search->best_cost) {
                search->best = design;
                search->best_cost = cost;
            }
        }
    }
}

static void try_radices(struct search *search)
{
    struct design design = {.field = search->room.field, .ptx = search->room.ptx};
    unsigned *radix = design.radix;
    for (radix[FIRST] = 2; radix[FIRST] <= MAX_FIRST_RADIX; radix[FIRST]++)
        for (radix[SECOND] = 1; radix[SECOND] <= MAX_MIDDLE_RADIX; radix[SECOND]++)
            for (radix[THIRD] = 1; radix[THIRD] <= MAX_MIDDLE_RADIX; radix[THIRD]++)
                for (radix[CORE] = 2; radix[CORE] <= MAX_CORE_RADIX; radix[CORE]++)
                    if (design_has_radices(&design) && serves(search, &design))
                        try_groups(search, design);
}

static struct search start_search(const struct device_info *device, const struct field *field,
                                  uint64_t exponent, const struct ring_options *options)
{
    struct search search = {room_of(device, field, options->plain), exponent, options,
                            .shortest = SHORTEST, .best_cost = INFINITY};
    if (!options->min_length_field || strcmp(options->min_length_field, field->name) == 0)
        search.shortest = (unsigned)MIN(MAX(search.shortest, options->min_length), UINT32_MAX);
    return search;
}

static bool is_forced(struct design *design, const struct device_info *device, uint64_t exponent,
                      const struct ring_options *options)
{
    if (!options->shape || !design_parse(options->shape, design) ||
        !field_is_allowed(design->field, device, options->transform))
        return false;
    const struct search search = start_search(device, design->field, exponent, options);
    return serves(&search, design) && fits(&search, design);
}

static bool choose_in(const struct field *field, struct design *design,
                      const struct device_info *device, uint64_t exponent,
                      const struct ring_options *options)
{
    if (!field_is_allowed(field, device, options->transform))
        return false;
    struct search search = start_search(device, field, exponent, options);
    try_radices(&search);
    *design = search.best;
    return search.best.field != NULL;
}

bool designer_choose(struct design *design, const struct device_info *device, uint64_t exponent,
                     const struct ring_options *options)
{
    if (is_forced(design, device, exponent, options))
        return true;
    if (options->shape && exponent >= MIN_DEVICE_EXPONENT &&
        shape_parse(options->shape, &(struct shape){0}))
        return false;

    const bool wants_fp64 =
        options->transform == TRANSFORM_FP64 || family_has_fast_fp64(device->family);
    if (wants_fp64 && field_is_allowed(&fp64_field, device, options->transform)) {
        if (choose_in(&fp64_field, design, device, exponent, options))
            return true;
        /* The sweeps in FP64 are quicker than M61, but GMP is not. */
        if (exponent >= MIN_DEVICE_EXPONENT)
            return false;
    }
    return choose_in(&integer_field, design, device, exponent, options);
}
