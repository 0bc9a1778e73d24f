#include "gpu/polynomial/monic.h"

struct spans one_span(size_t first, size_t size)
{
    return (struct spans){first, size, 1, size};
}

struct batch list_entries(const struct lists *lists, struct batch list, size_t first, size_t count)
{
    return batch_part(list, first * lists->sets, count * lists->sets);
}

/* The entry that is `offset` into each span. */
static struct batch of_each_span(const struct lists *lists, struct batch list, struct spans spans,
                                 size_t offset)
{
    return batch_grid(list, (spans.first + offset) * lists->sets, lists->sets, 1, spans.count,
                      (ptrdiff_t)(spans.pitch * lists->sets));
}

static ptrdiff_t entry_step(const struct lists *lists, struct batch list)
{
    return (ptrdiff_t)lists->sets * list.leap;
}

struct sequence list_sequence(const struct lists *lists, struct batch list, struct spans spans)
{
    const struct batch start = of_each_span(lists, list, spans, 0);
    struct sequence sequence = {0};
    sequence_add_stretch(&sequence, (struct stretch){start, spans.size, entry_step(lists, list)});
    return sequence;
}

static struct stretch leading(const struct lists *lists, struct spans spans)
{
    if (!lists->leads.count)
        return (struct stretch){lists->one_prepared, 1, 1};
    return (struct stretch){of_each_span(lists, lists->leads_prepared, spans, 0), 1, 1};
}

static struct sequence list_monic(const struct lists *lists, struct batch list, struct spans spans)
{
    struct sequence sequence = list_sequence(lists, list, spans);
    sequence_add_stretch(&sequence, leading(lists, spans));
    return sequence;
}

struct sequence list_reversed_monic(const struct lists *lists, struct batch list,
                                    struct spans spans)
{
    const struct batch top = of_each_span(lists, list, spans, spans.size - 1);
    struct sequence sequence = {0};
    sequence_add_stretch(&sequence, leading(lists, spans));
    sequence_add_stretch(&sequence, (struct stretch){top, spans.size, -entry_step(lists, list)});
    return sequence;
}

static void add_group(struct level *level, size_t count, size_t left, size_t right)
{
    const size_t first = level->paired, both = left + right;
    level->groups[level->group_count++] = (struct siblings){
        .left = {first, left, count, both},
        .right = {first + left, right, count, both},
        .parent = {first, both, count, both},
    };
    level->paired += count * both;
}

struct level tree_level(size_t n, size_t degree)
{
    struct level level = {0};
    if (n >= 2 * degree)
        add_group(&level, n / (2 * degree), degree, degree);
    if (n - level.paired > degree)
        add_group(&level, 1, degree, n - level.paired - degree);
    return level;
}

/* A product of degree 2 d is taken mod X^(2 d) - 1, which saves going to a longer transform for its
 * leading coefficient. That is then added to the constant, and must be taken off. */
static bool wraps(const struct siblings *pairs)
{
    return pairs->left.size == pairs->right.size && pairs->parent.size >= 4;
}

static void multiply_leads(const struct lists *lists, const struct siblings *pairs)
{
    const struct batch leads = of_each_span(lists, lists->leads, pairs->parent, 0);
    batch_multiply_by(leads, just(leads), just(leading(lists, pairs->right).start));
    batch_prepare(leading(lists, pairs->parent).start, just(leads));
}

void tree_multiply_pairs(const struct lists *lists, struct batch x, size_t degree,
                         struct batch factors, struct batch scratch)
{
    const struct level level = tree_level(x.count / lists->sets, degree);
    const struct batch paired = list_entries(lists, x, 0, level.paired);
    batch_prepare(batch_part(factors, 0, paired.count), just(paired));
    for (size_t i = 0; i < level.group_count; i++) {
        const struct siblings *pairs = &level.groups[i];
        convolve(&(struct convolution){.a = list_monic(lists, factors, pairs->left),
                                       .b = list_monic(lists, factors, pairs->right),
                                       .out = list_sequence(lists, scratch, pairs->parent),
                                       .cycle = wraps(pairs) ? pairs->parent.size : 0});
        if (lists->leads.count)
            multiply_leads(lists, pairs);
    }
    batch_restore(paired, batch_part(scratch, 0, paired.count));

    if (wraps(&level.groups[0])) {
        const struct batch constants = of_each_span(lists, x, level.groups[0].parent, 0);
        struct batch leads = lists->one;
        if (lists->leads.count)
            leads = of_each_span(lists, lists->leads, level.groups[0].parent, 0);
        batch_add(constants, minus(constants, leads));
    }
}
