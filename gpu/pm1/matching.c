#include "gpu/pm1/matching.h"

#include <stdlib.h>

#include "base/memory.h"

enum { STRETCH_BLOCKS = 16384 };

/* What a block holds in a class and on a side, if not the block of its partner. */
enum { ABSENT = -1, SINGLE = -2 };

/* The positions aD + r and bD - r of one class r. They can pair if a - b = 2u for a row u, through
 * the term of block a - u. So a class is a bipartite graph, and the fewest terms come from a
 * maximum matching of it. */
struct graph {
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
    struct matching *matching;
    unsigned class_of[STRIDE_MAX / 2];
    int *partners; /* by class, side and block */
};

static const unsigned stride_primes[] = {2, 3, 5, 7, 11};

static bool is_stride(unsigned n)
{
    for (size_t i = 0; i < COUNT_OF(stride_primes); i++)
        while (n % stride_primes[i] == 0)
            n /= stride_primes[i];
    return n == 1;
}

unsigned stride_after(unsigned stride)
{
    for (unsigned n = stride + 6; n <= STRIDE_MAX; n += 6)
        if (is_stride(n))
            return n;
    return 0;
}

bool stride_admits(unsigned stride, unsigned n)
{
    for (size_t i = 0; i < COUNT_OF(stride_primes); i++)
        if (stride % stride_primes[i] == 0 && n % stride_primes[i] == 0)
            return false;
    return true;
}

unsigned stride_classes(unsigned stride)
{
    unsigned classes = stride;
    for (size_t i = 0; i < COUNT_OF(stride_primes); i++)
        if (stride % stride_primes[i] == 0)
            classes -= classes / stride_primes[i];
    return classes;
}

unsigned matching_row_offset(size_t row)
{
    return (unsigned)(row * (row + 1) / 2);
}

static uint64_t nearest_block(const struct matching *matching, uint64_t position)
{
    return (position + matching->stride / 2) / matching->stride;
}

static size_t row_length(const struct matching *matching)
{
    return stride_classes(matching->stride) / 2;
}

static void note_position(void *context, uint64_t position)
{
    struct positions *positions = context;
    struct matching *matching = positions->matching;
    uint64_t block = nearest_block(matching, position), centre = block * matching->stride;
    bool below = position < centre;
    size_t class = positions->class_of[below ? centre - position : position - centre];
    positions->partners[(2 * class + below) * matching->blocks + block - matching->first_block] =
        SINGLE;
    matching->positions++;
}

/* Pairs `b` with the block that reached it, whose old partner is paired in the same way, and so on.
 */
static void flip_path(struct graph *graph, const struct search *search, int b)
{
    while (b != SINGLE) {
        int a = search->origin[b], displaced = graph->above[a];
        graph->above[a] = b;
        graph->below[b] = a;
        b = displaced;
    }
}

/* Searches breadth first for an augmenting path from `start`. What a failed search has reached can
 * be on no later path, so its marks stay. */
static void find_partner(struct graph *graph, struct search *search, int start)
{
    int queued = 0, reached = 0;
    search->queue[queued++] = start;
    for (int next = 0; next < queued; next++) {
        int a = search->queue[next];
        for (size_t row = graph->rows; row-- > 0;) {
            int b = a - 2 * (int)matching_row_offset(row);
            if (b < 0 || graph->below[b] == ABSENT || search->origin[b] != ABSENT)
                continue;
            search->origin[b] = a;
            search->reached[reached++] = b;
            if (graph->below[b] == SINGLE) {
                flip_path(graph, search, b);
                while (reached > 0)
                    search->origin[search->reached[--reached]] = ABSENT;
                return;
            }
            search->queue[queued++] = graph->below[b];
        }
    }
}

static void match_class(struct graph *graph)
{
    size_t blocks = (size_t)graph->blocks;
    int *space = memory_new(3 * blocks, sizeof *space);
    struct search search = {space, space + blocks, space + 2 * blocks};
    for (size_t b = 0; b < blocks; b++)
        search.origin[b] = ABSENT;
    for (int a = 0; a < graph->blocks; a++)
        if (graph->above[a] == SINGLE)
            find_partner(graph, &search, a);
    free(space);
}

static void add_term(struct matching *matching, int block, size_t entry)
{
    size_t bit = (size_t)block * matching->entries + entry;
    matching->bits[bit / 8] |= 1 << bit % 8;
    matching->terms++;
}

static void add_terms(struct matching *matching, const struct graph *graph, size_t index)
{
    size_t length = row_length(matching);
    for (int k = 0; k < graph->blocks; k++) {
        if (graph->above[k] == SINGLE || graph->below[k] == SINGLE)
            add_term(matching, k, index);
        if (graph->above[k] >= 0) {
            size_t row = 0;
            while (k - 2 * (int)matching_row_offset(row) != graph->above[k])
                row++;
            add_term(matching, k - (int)matching_row_offset(row), row * length + index);
        }
    }
}

void matching_solve(struct matching *matching)
{
    matching->first_block = nearest_block(matching, matching->from + 1);
    matching->blocks = nearest_block(matching, matching->to) - matching->first_block + 1;
    matching->bits = memory_new(matching->blocks * matching->entries / 8 + 1, 1);

    size_t classes = 0;
    struct positions positions = {.matching = matching};
    for (unsigned r = 1; r < matching->stride / 2; r++)
        if (stride_admits(matching->stride, r))
            positions.class_of[r] = (unsigned)classes++;
    positions.partners = memory_new(2 * classes * matching->blocks, sizeof(int));
    for (size_t i = 0; i < 2 * classes * matching->blocks; i++)
        positions.partners[i] = ABSENT;
    range_visit(&matching->range, matching->from, matching->to, note_position, &positions);

    for (size_t i = 0; i < classes; i++) {
        struct graph graph = {
            .above = positions.partners + 2 * i * matching->blocks,
            .below = positions.partners + (2 * i + 1) * matching->blocks,
            .blocks = (int)matching->blocks,
            .rows = (matching->entries - i + classes - 1) / classes,
        };
        match_class(&graph);
        add_terms(matching, &graph, i);
    }
    free(positions.partners);
}

struct matching *matching_new(const struct prime_range *range, unsigned stride, size_t entries,
                              uint64_t from)
{
    /* Equal stretches, as primes near an end have fewer partners and a short one is all ends. */
    uint64_t left = range->end - from;
    uint64_t stretches = left / ((uint64_t)STRETCH_BLOCKS * stride) + 1;
    struct matching *matching = memory_new(1, sizeof *matching);
    *matching = (struct matching){*range, stride, entries, from, from + left / stretches};
    return matching;
}

void matching_free(struct matching *matching)
{
    if (matching)
        free(matching->bits);
    free(matching);
}

bool matching_has_term(const struct matching *matching, uint64_t block, size_t entry)
{
    size_t bit = (block - matching->first_block) * matching->entries + entry;
    return matching->bits[bit / 8] >> bit % 8 & 1;
}

uint64_t matching_covered(const struct matching *matching, uint64_t block)
{
    if (block >= matching->first_block + matching->blocks)
        return matching->to;
    /* A position's term comes at most this many blocks after its own. */
    uint64_t reach = matching_row_offset((matching->entries - 1) / row_length(matching));
    if (block <= matching->first_block + reach)
        return matching->from;
    return (block - reach) * matching->stride - matching->stride / 2 - 1;
}
