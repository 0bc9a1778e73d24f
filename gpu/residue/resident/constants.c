#include "gpu/residue/resident/constants.h"

#include <math.h>

/* M61's points are held times 2^30. */
enum { M61_ORDER = 61, M61_SCALE_BITS = 30 };

static void write_root(FILE *out, const struct field *field, uint64_t k, uint64_t n)
{
    char root[POINT_SIZE];
    field->root(root, k, n);
    fwrite(root, sizeof root, 1, out);
}

/* The twiddles of a stage, by input and class. */
static void write_twiddles(FILE *out, const struct field *field, uint64_t radix, uint64_t classes)
{
    for (uint64_t at = 0; at < radix * classes; at++)
        write_root(out, field, at / classes * (at % classes), radix * classes);
}

/* A core butterfly may start from any frequency of its class. This one's root has no real factor,
 * so its conjugate is its inverse. */
static uint64_t first_frequency(const struct design *design, uint64_t place)
{
    uint64_t frequency = place;
    while (frequency % design_real_factor(design) != 0)
        frequency += design_classes(design);
    return frequency;
}

static void write_core_twiddles(FILE *out, const struct design *design, bool duals)
{
    const struct field *field = design->field;
    for (uint64_t i = 0; i < design->radix[CORE]; i++) {
        for (uint64_t place = 0; place < design_places(design); place++) {
            char root[POINT_SIZE], dual[POINT_SIZE];
            field->root(root, i * first_frequency(design, place), design_points(design));
            if (duals && field->dual)
                field->dual(dual, root, design_real_factor(design));
            fwrite(duals && field->dual ? dual : root, sizeof root, 1, out);
        }
    }
}

/* An inverse also takes off the transform's gain, which is the count of points. */
static void write_fp64_weight(FILE *out, struct layout layout, uint64_t word, bool inverse)
{
    const long double length = (long double)layout.length;
    const long double weight = exp2l((long double)word_phase(layout, word) / length);
    const double factor = (double)(inverse ? 2 / (weight * length) : weight);
    fwrite(&factor, sizeof factor, 1, out);
}

static void write_m61_weight(FILE *out, struct layout layout, uint64_t word, bool inverse)
{
    const struct gain gain = {layout.length / 2};
    const struct shifts left = integer_shifts(layout, word, gain, M61_ORDER);
    uint32_t right = (2 * M61_ORDER - left.weight - M61_SCALE_BITS) % M61_ORDER;
    if (inverse)
        right = (left.gain + M61_SCALE_BITS) % M61_ORDER;
    fwrite(&right, sizeof right, 1, out);
}

static void write_weights(FILE *out, const struct field *field, struct layout layout, bool inverse)
{
    for (uint64_t word = 0; word < layout.length; word++) {
        if (field == &fp64_field)
            write_fp64_weight(out, layout, word, inverse);
        else
            write_m61_weight(out, layout, word, inverse);
    }
}

static void write_long_words(FILE *out, const struct design *design, struct layout layout)
{
    const uint64_t span = design_span(design);
    for (uint64_t j = 0; j < span; j++) {
        uint32_t mask = 0;
        for (unsigned bit = 0; bit < 2 * design->radix[FIRST]; bit++) {
            const uint64_t word = 2 * (bit / 2 * span + j) + bit % 2;
            if (word_phase(layout, word) < layout.exponent % layout.length)
                mask |= 1u << bit;
        }
        fwrite(&mask, sizeof mask, 1, out);
    }
}

struct table table_of_constants(const struct design *design, uint64_t exponent)
{
    const struct layout layout = {exponent, design_length(design)};
    const unsigned *radix = design->radix;
    struct table table = {0};
    FILE *out = open_memstream(&table.data, &table.size);
    write_twiddles(out, design->field, radix[SECOND], radix[FIRST]);
    write_twiddles(out, design->field, radix[THIRD], (uint64_t)radix[FIRST] * radix[SECOND]);
    write_core_twiddles(out, design, false);
    write_core_twiddles(out, design, true);
    write_weights(out, design->field, layout, false);
    write_weights(out, design->field, layout, true);
    write_long_words(out, design, layout);
    fclose(out);
    return table;
}

struct table table_of_frequencies(const struct design *design)
{
    struct table table = {0};
    FILE *out = open_memstream(&table.data, &table.size);
    for (uint64_t place = 0; place < design_places(design); place++)
        write_root(out, design->field, first_frequency(design, place), design_points(design));
    for (uint64_t j = 0; j < design->radix[CORE]; j++)
        write_root(out, design->field, j, design->radix[CORE]);
    fclose(out);
    return table;
}
