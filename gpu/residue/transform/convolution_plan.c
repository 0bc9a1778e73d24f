#include "gpu/residue/transform/convolution_plan.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* A tile is widened to a cache line's fibres if they fit, and further only while it is small, so
 * that several groups share a compute unit. */
enum { LINE_BITS = 3, SMALL_TILE = 2560 };

/* Below two fibres abreast, half of each access to memory is wasted. */
enum { SECTOR_BITS = 1 };

/* Given the choice, the core pass has this many rows. */
enum { BEST_CORE_ROWS = 16 };

/* The first radices, of which the first is the usual kernel's. */
static const unsigned WIDE_RADICES[] = {12, 9, 10, 14, 15, 0}, NARROW_RADICES[] = {3, 5, 7, 9, 0};

static size_t odd_part(size_t n)
{
    return n >> __builtin_ctzll(n);
}

static const unsigned *first_radices(const struct convolution_means *means)
{
    return means->wide_radices ? WIDE_RADICES : NARROW_RADICES;
}

static bool has_roots(const struct field *field, unsigned radix)
{
    return field->odd_orders % odd_part(radix) == 0;
}

static size_t doubled_to_reach(size_t length, size_t least)
{
    while (length < least)
        length *= 2;
    return length;
}

size_t convolution_round_up(const struct convolution_means *means, size_t least, bool any_kernel)
{
    size_t length = doubled_to_reach(CORE_RADIX, least);
    for (const unsigned *radix = first_radices(means); *radix; radix++) {
        if (has_roots(means->field, *radix))
            length = MIN(length, doubled_to_reach((size_t)CORE_RADIX * *radix, least));
        if (!any_kernel)
            break;
    }
    return length;
}

static struct radices radices_for(const struct convolution_means *means, size_t length)
{
    const unsigned *first = first_radices(means);
    while (odd_part(length) > 1 && odd_part(*first) != odd_part(length))
        first++;
    return (struct radices){
        .line = {has_roots(means->field, *first) ? *first : 1, 8, 2, CORE_RADIX},
        .outer = means->wide_radices ? 16 : 1,
    };
}

static unsigned radix_of(const struct convolution_plan *plan, const struct pass_stage *stage)
{
    return stage->codelet == STAGES ? plan->radices.outer : plan->radices.line[stage->codelet];
}

static void add_stage(const struct convolution_plan *plan, struct pass *pass, uint32_t codelet)
{
    struct pass_stage *stage = &pass->stages[pass->stage_count++];
    stage->codelet = codelet;
    stage->blocks = 1;
    if (stage > pass->stages)
        stage->blocks = stage[-1].blocks * radix_of(plan, &stage[-1]);
    stage->span_bits = (uint32_t)__builtin_ctz(pass->rows / stage->blocks / radix_of(plan, stage));
}

/* The first radix if the rows have an odd factor, and then the fewest stages, as even as can be. */
static void add_stages(const struct convolution_plan *plan, struct pass *pass)
{
    static const uint32_t codelet_of_bits[] = {[1] = THIRD, [2] = CORE, [3] = SECOND, [4] = STAGES};
    unsigned rest = pass->rows;
    if (odd_part(rest) > 1) {
        add_stage(plan, pass, FIRST);
        rest /= plan->radices.line[FIRST];
    }
    const unsigned most_bits = plan->radices.outer > 1 ? 4 : 3;
    for (unsigned bits = (unsigned)__builtin_ctz(rest); bits > 0;) {
        const unsigned these = howmany(bits, howmany(bits, most_bits));
        add_stage(plan, pass, codelet_of_bits[these]);
        bits -= these;
    }
}

/* The planes start at different banks, if eight neighbouring threads are in several. */
static struct pass shaped(enum pass_kind kind, size_t rows, unsigned abreast_bits)
{
    const size_t abreast = (size_t)1 << abreast_bits;
    size_t pitch = rows * abreast;
    while (abreast < 8 && pitch % (2 * abreast) != abreast)
        pitch += abreast;
    return (struct pass){.kind = kind,
                         .rows = (uint32_t)rows,
                         .abreast_bits = abreast_bits,
                         .pitch = (uint32_t)pitch};
}

size_t pass_points(const struct pass *pass)
{
    return (size_t)pass->pitch * (pass->kind == CORE_PASS ? 4 * CORE_RADIX : 2);
}

/* A group has a thread for each point of its fibres' pairs. */
static size_t pair_points(const struct pass *pass)
{
    return (size_t)2 << pass->abreast_bits;
}

/* A thread has about two and a half of the widest butterflies. */
static size_t pass_threads(const struct pass *pass, const struct convolution_means *means)
{
    const size_t each = means->wide_radices ? 40 : 20;
    const size_t wanted = doubled_to_reach(pair_points(pass), pass_points(pass) / each);
    return MIN(MAX(wanted, LEAST_THREADS), means->threads);
}

size_t pass_tiles(const struct pass *pass, size_t length)
{
    return length / pass->rows / (pass->kind == CORE_PASS ? CORE_RADIX : 1);
}

static bool fits(const struct convolution_means *means, const struct pass *pass)
{
    return pass_points(pass) <= means->points && pair_points(pass) <= means->threads;
}

static struct pass widest(const struct convolution_means *means, enum pass_kind kind, size_t rows)
{
    struct pass pass = shaped(kind, rows, 0);
    for (;;) {
        const struct pass wider = shaped(kind, rows, pass.abreast_bits + 1);
        if (!fits(means, &wider) ||
            (wider.abreast_bits > LINE_BITS && pass_points(&wider) > SMALL_TILE))
            return pass;
        pass = wider;
    }
}

static bool fits_abreast(const struct convolution_means *means, enum pass_kind kind, size_t rows,
                         unsigned abreast_bits)
{
    const struct pass pass = shaped(kind, rows, abreast_bits);
    return fits(means, &pass);
}

/* The core pass gets the blocks that it does best, or longer ones if that saves a pass. */
static size_t core_rows(const struct convolution_means *means, size_t rows, unsigned first_radix)
{
    size_t core = 1;
    while (rows % (2 * core * first_radix) == 0 &&
           fits_abreast(means, CORE_PASS, 2 * core, SECTOR_BITS)) {
        if (core >= BEST_CORE_ROWS && fits_abreast(means, FORWARD_PASS, rows / core, LINE_BITS))
            break;
        core *= 2;
    }
    return core;
}

/* Of the rows that the outer passes have left to do, so many for the next. */
static size_t outer_rows(const struct convolution_means *means, size_t left, unsigned first_radix)
{
    size_t rows = left;
    while (rows % (2 * (size_t)first_radix) == 0 &&
           !fits_abreast(means, FORWARD_PASS, rows, LINE_BITS - 1))
        rows /= 2;
    return rows;
}

/* Returns the rows that they leave to the core pass. */
static size_t add_outer_passes(struct convolution_plan *plan, const struct convolution_means *means)
{
    unsigned first_radix = odd_part(plan->length) > 1 ? plan->radices.line[FIRST] : 1;
    const size_t core = core_rows(means, plan->length / CORE_RADIX, first_radix);
    for (size_t spacing = plan->length; spacing > core * CORE_RADIX; first_radix = 1) {
        const size_t rows = outer_rows(means, spacing / (core * CORE_RADIX), first_radix);
        spacing /= rows;
        struct pass *pass = &plan->passes[plan->pass_count++];
        *pass = widest(means, FORWARD_PASS, rows);
        pass->spacing_bits = (uint32_t)__builtin_ctzll(spacing);
    }
    return core;
}

static void place_twiddles(struct convolution_plan *plan)
{
    uint32_t used = 1, blocks = 1;
    for (struct pass *pass = plan->passes; pass < plan->passes + plan->pass_count; pass++) {
        for (struct pass_stage *stage = pass->stages; stage < pass->stages + pass->stage_count;
             stage++) {
            stage->twiddles = used;
            used += blocks * (radix_of(plan, stage) - 1);
            blocks *= radix_of(plan, stage);
        }
        pass->core_twiddles = used;
    }
}

struct convolution_plan convolution_plan(const struct convolution_means *means, size_t length)
{
    struct convolution_means alone = *means;
    alone.points = means->points_alone;
    alone.threads *= 2;

    /* A group that has a compute unit to itself leaves it idle while it loads, and may waste half
     * of each access. Even so it is quicker than several passes. */
    struct convolution_plan plan = {.length = length, .radices = radices_for(means, length)};
    size_t core = length / CORE_RADIX;
    if (!fits_abreast(means, CORE_PASS, core, SECTOR_BITS)) {
        if (fits_abreast(&alone, CORE_PASS, core, 0))
            means = &alone;
        else
            core = add_outer_passes(&plan, means);
    }
    plan.passes[plan.pass_count++] = widest(means, CORE_PASS, core);
    for (size_t i = 0; i < plan.pass_count; i++) {
        add_stages(&plan, &plan.passes[i]);
        plan.passes[i].threads = (uint32_t)pass_threads(&plan.passes[i], means);
    }
    place_twiddles(&plan);
    return plan;
}

/* The blocks that the stages so far have made, each a product mod X^size - w^(frequency size). */
struct blocks {
    size_t count, size;
    uint32_t *frequencies;
};

/* Appends a stage's twiddles, and splits the blocks as it does. */
static void split_blocks(struct blocks *blocks, unsigned radix, struct table *table,
                         const struct field *field)
{
    const size_t length = blocks->count * blocks->size;
    blocks->size /= radix;
    for (size_t block = 0; block < blocks->count; block++)
        for (size_t i = 1; i < radix; i++, table->size += field->point_size)
            field->root(table->data + table->size, blocks->frequencies[block] * i * blocks->size,
                        length);
    for (size_t at = blocks->count * radix; at-- > 0;)
        blocks->frequencies[at] =
            blocks->frequencies[at / radix] + (uint32_t)(at % radix * blocks->count);
    blocks->count *= radix;
}

struct table convolution_twiddles(const struct convolution_plan *plan, const struct field *field)
{
    struct table table = {memory_new(plan->length, field->point_size), field->point_size};
    field->reciprocal(table.data, plan->length);
    struct blocks blocks = {1, plan->length, memory_new(plan->length, sizeof(uint32_t))};
    for (size_t p = 0; p < plan->pass_count; p++)
        for (size_t s = 0; s < plan->passes[p].stage_count; s++)
            split_blocks(&blocks, radix_of(plan, &plan->passes[p].stages[s]), &table, field);
    split_blocks(&blocks, CORE_RADIX, &table, field);
    free(blocks.frequencies);
    return table;
}
