#include "gpu/pm1/plan.h"

#include <stdlib.h>

#include "base/memory.h"

enum { STRETCH_BLOCKS = 16384 };

/* What a block holds in a class and on a side, if not the block of its partner. */
enum { ABSENT = -1, SINGLE = -2 };

/* The positions aD + r and bD - r of one class r. They can pair if a - b = 2u for a row u, through
 * the term of block a - u. So a class is a bipartite graph, and the best plan a maximum matching.
 */
struct class
{
    int *above, *below; /* by a and by b, counted from the first block */
    int blocks;
    size_t rows;
};

struct search {
    int *queue;  /* of blocks `above` */
    int *origin; /* for each block `below`, the one above that reached it, or ABSENT */
    int *reached;
};

struct positions {
    struct plan *plan;
    unsigned class_of[STRIDE_MAX / 2];
    int *partners; /* by class, side and block */
};

unsigned plan_row_offset(size_t row)
{
    return (unsigned)(row * (row + 1) / 2);
}

static uint64_t nearest_block(const struct plan *plan, uint64_t position)
{
    return (position + plan->stride / 2) / plan->stride;
}

static size_t row_length(const struct plan *plan)
{
    return stride_classes(plan->stride) / 2;
}

static void note_position(void *context, uint64_t position)
{
    struct positions *positions = context;
    struct plan *plan = positions->plan;
    uint64_t block = nearest_block(plan, position), centre = block * plan->stride;
    bool below = position < centre;
    size_t class = positions->class_of[below ? centre - position : position - centre];
    positions->partners[(2 * class + below) * plan->blocks + block - plan->first_block] = SINGLE;
    plan->positions++;
}

/* Pairs `b` with the block that reached it, whose old partner is paired in the same way, and so on.
 */
static void flip_path(struct class *class, const struct search *search, int b)
{
    while (b != SINGLE) {
        int a = search->origin[b], displaced = class->above[a];
        class->above[a] = b;
        class->below[b] = a;
        b = displaced;
    }
}

/* Searches breadth first for an augmenting path from `start`. What a failed search has reached can
 * be on no later path, so its marks stay. */
static void find_partner(struct class *class, struct search *search, int start)
{
    int queued = 0, reached = 0;
    search->queue[queued++] = start;
    for (int next = 0; next < queued; next++) {
        int a = search->queue[next];
        for (size_t row = class->rows; row-- > 0;) {
            int b = a - 2 * (int)plan_row_offset(row);
            if (b < 0 || class->below[b] == ABSENT || search->origin[b] != ABSENT)
                continue;
            search->origin[b] = a;
            search->reached[reached++] = b;
            if (class->below[b] == SINGLE) {
                flip_path(class, search, b);
                while (reached > 0)
                    search->origin[search->reached[--reached]] = ABSENT;
                return;
            }
            search->queue[queued++] = class->below[b];
        }
    }
}

static void match_class(struct class *class)
{
    size_t blocks = (size_t) class->blocks;
    int *space = memory_new(3 * blocks, sizeof *space);
    struct search search = {space, space + blocks, space + 2 * blocks};
    for (size_t b = 0; b < blocks; b++)
        search.origin[b] = ABSENT;
    for (int a = 0; a < class->blocks; a++)
        if (class->above[a] == SINGLE)
            find_partner(class, &search, a);
    free(space);
}

static void add_term(struct plan *plan, int block, size_t entry)
{
    size_t bit = (size_t)block * plan->entries + entry;
    plan->bits[bit / 8] |= 1 << bit % 8;
    plan->terms++;
}

static void add_terms(struct plan *plan, const struct class *class, size_t index)
{
    size_t length = row_length(plan);
    for (int k = 0; k < class->blocks; k++) {
        if (class->above[k] == SINGLE || class->below[k] == SINGLE)
            add_term(plan, k, index);
        if (class->above[k] >= 0) {
            size_t row = 0;
            while (k - 2 * (int)plan_row_offset(row) != class->above[k])
                row++;
            add_term(plan, k - (int)plan_row_offset(row), row * length + index);
        }
    }
}

void plan_match(struct plan *plan)
{
    plan->first_block = nearest_block(plan, plan->from + 1);
    plan->blocks = nearest_block(plan, plan->to) - plan->first_block + 1;
    plan->bits = memory_new(plan->blocks * plan->entries / 8 + 1, 1);

    size_t classes = 0;
    struct positions positions = {.plan = plan};
    for (unsigned r = 1; r < plan->stride / 2; r++)
        if (stride_admits(plan->stride, r))
            positions.class_of[r] = (unsigned)classes++;
    positions.partners = memory_new(2 * classes * plan->blocks, sizeof(int));
    for (size_t i = 0; i < 2 * classes * plan->blocks; i++)
        positions.partners[i] = ABSENT;
    range_visit(&plan->range, plan->from, plan->to, note_position, &positions);

    for (size_t i = 0; i < classes; i++) {
        struct class class = {
            .above = positions.partners + 2 * i * plan->blocks,
            .below = positions.partners + (2 * i + 1) * plan->blocks,
            .blocks = (int)plan->blocks,
            .rows = (plan->entries - i + classes - 1) / classes,
        };
        match_class(&class);
        add_terms(plan, &class, i);
    }
    free(positions.partners);
}

struct plan *plan_new(const struct prime_range *range, unsigned stride, size_t entries,
                      uint64_t from)
{
    /* Equal stretches, as primes near an end have fewer partners and a short one is all ends. */
    uint64_t left = range->end - from;
    uint64_t stretches = left / ((uint64_t)STRETCH_BLOCKS * stride) + 1;
    struct plan *plan = memory_new(1, sizeof *plan);
    *plan = (struct plan){*range, stride, entries, from, from + left / stretches};
    return plan;
}

void plan_free(struct plan *plan)
{
    if (plan)
        free(plan->bits);
    free(plan);
}

bool plan_has_term(const struct plan *plan, uint64_t block, size_t entry)
{
    size_t bit = (block - plan->first_block) * plan->entries + entry;
    return plan->bits[bit / 8] >> bit % 8 & 1;
}

uint64_t plan_covered(const struct plan *plan, uint64_t block)
{
    if (block >= plan->first_block + plan->blocks)
        return plan->to;
    /* A position's term comes at most this many blocks after its own. */
    uint64_t reach = plan_row_offset((plan->entries - 1) / row_length(plan));
    if (block <= plan->first_block + reach)
        return plan->from;
    return (block - reach) * plan->stride - plan->stride / 2 - 1;
}
