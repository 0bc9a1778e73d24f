/* The middle m_i is T(0, 0), where
 *
 *     T(i, o) = x_(o + S_(i+1))
 *     T(j, o) = T(j+1, o)^(h_j) T(j+1, o + S_(j+1))    for j < i.
 *
 * The tree is cut at depth t into chunks of a few leaves. Then m_i is the product of the chunks,
 * each raised to the h_j of every left turn on the way down to it. That costs some more powerings
 * than one recursion, but all that has to be saved between two chunks is one residue.
 *
 * Where one register cannot fill the card, a step does several subtrees side by side, as the
 * members of a batch, and then joins them. */
#include "gpu/prp/middles.h"

#include <sys/param.h>

#include "gpu/checked/power.h"

enum { CHUNK_HEIGHT = 3 };

struct workspace {
    struct middles *middles;
    struct vault *vault;

    /* A step makes a node of the tree, from 2^joins subtrees of this height. */
    unsigned height, joins;
    struct batch stack[CHUNK_HEIGHT + 1], spare;
    mpz_t number, leaves[MIDDLES_MAX_WIDTH];
};

static unsigned cut_depth(uint64_t level)
{
    return level > CHUNK_HEIGHT ? (unsigned)level - CHUNK_HEIGHT : 0;
}

/* The step's node has 2^this chunks. */
static unsigned height_above_cut(const struct workspace *space)
{
    return cut_depth(space->height + space->joins);
}

/* The node is as high as such batches allow, and starts at the present chunk. */
static void plan_step(struct workspace *space, size_t width)
{
    const struct middles *middles = space->middles;
    unsigned joins = 0;
    while ((size_t)2 << joins <= MIN(width, MIDDLES_MAX_WIDTH))
        joins++;
    unsigned node_height = MIN(middles->level, CHUNK_HEIGHT + joins);
    if (middles->chunk)
        node_height = MIN(node_height, CHUNK_HEIGHT + (unsigned)__builtin_ctzll(middles->chunk));
    space->joins = MIN(joins, node_height);
    space->height = node_height - space->joins;
}

static void raise_to_h(struct workspace *space, struct batch x, unsigned j)
{
    const struct batch bases = batch_part(space->spare, 0, x.count);
    mpz_set_ui(space->number, space->middles->h[j]);
    batch_prepare(bases, just(x));
    power_raise_batch(x, bases, space->number);
}

/* The leaves of m_i, in order, are the waypoints that power i + 1 has and power i has not. */
static uint64_t leaf_iteration(const struct workspace *space, uint64_t leaf)
{
    return proof_waypoint(space->vault->exponent, space->middles->level + 1, 2 * leaf + 1);
}

/* `leaf` is the first subtree's; the other members get the same leaf of theirs. */
static int load_leaves(struct workspace *space, struct batch x, uint64_t leaf, struct error *err)
{
    for (size_t i = 0; i < x.count; i++) {
        const uint64_t iteration = leaf_iteration(space, leaf + (i << space->height));
        if (vault_load(space->vault, VAULT_WAYPOINT, iteration, space->leaves[i], err) < 0)
            return -1;
    }
    if (x.count == 1 && leaf + 1 < (uint64_t)1 << space->middles->level)
        vault_prefetch(space->vault, leaf_iteration(space, leaf + 1));
    batch_set(x, space->leaves);
    return 0;
}

/* stack[0] = the value of a node at depth j, counted from the left, and of the same node in each
 * other subtree. It uses the registers above. */
static int subtree(struct workspace *space, const struct batch *stack, unsigned j, uint64_t node,
                   struct error *err)
{
    if (j == space->middles->level)
        return load_leaves(space, stack[0], node, err);
    if (subtree(space, stack, j + 1, 2 * node, err) < 0)
        return -1;
    raise_to_h(space, stack[0], j);
    if (subtree(space, stack + 1, j + 1, 2 * node + 1, err) < 0)
        return -1;
    batch_multiply(stack[0], just(stack[0]), just(stack[1]));
    return 0;
}

/* The first of x = the node above all of x, which are the nodes at depth j. */
static void join_subtrees(struct workspace *space, struct batch x, unsigned j)
{
    while (x.count > 1) {
        const struct batch left = batch_spaced(x, 0, x.count / 2, 2);
        const struct batch right = batch_spaced(x, 1, x.count / 2, 2);
        raise_to_h(space, left, --j);
        batch_multiply(left, just(left), just(right));
        x = left;
    }
}

/* number = the product of this level's chunks, up to and including those of the present step. */
static int add_chunks(struct workspace *space, struct error *err)
{
    struct middles *middles = space->middles;
    const unsigned depth = middles->level - space->height - space->joins;
    const uint64_t node = middles->chunk >> height_above_cut(space);
    if (subtree(space, space->stack, depth + space->joins, node << space->joins, err) < 0)
        return -1;
    join_subtrees(space, space->stack[0], depth + space->joins);

    const struct batch x = batch_member(space->stack[0], 0);
    for (unsigned j = 0; j < depth; j++)
        if (!(node >> (depth - 1 - j) & 1))
            raise_to_h(space, x, j);
    if (middles->chunk > 0) {
        const struct batch partial = batch_member(space->spare, 0);
        batch_set(partial, &middles->partial);
        batch_multiply(x, just(x), just(partial));
    }
    return batch_get(&space->number, x, err);
}

static void free_registers(struct workspace *space)
{
    for (size_t i = 0; i <= CHUNK_HEIGHT; i++)
        batch_free(&space->stack[i]);
    batch_free(&space->spare);
}

static int allocate(struct workspace *space, struct ring *ring, size_t width, struct error *err)
{
    free_registers(space);
    plan_step(space, width);
    for (size_t i = 0; i <= space->height; i++)
        if (batch_new(&space->stack[i], ring, (size_t)1 << space->joins, err) < 0)
            return -1;
    return batch_new(&space->spare, ring, (size_t)1 << space->joins, err);
}

static int compute_chunks(struct workspace *space, struct guard *guard, struct error *err)
{
    int rc = allocate(space, guard->ring, ring_full_batch(guard->ring), err);
    if (rc < 0 && err->kind == ERROR_MEMORY && space->joins > 0)
        rc = allocate(space, guard->ring, 1, err);
    for (size_t i = 0; i < MIDDLES_MAX_WIDTH; i++)
        mpz_init(space->leaves[i]);
    if (rc == 0)
        rc = add_chunks(space, err);
    for (size_t i = 0; i < MIDDLES_MAX_WIDTH; i++)
        mpz_clear(space->leaves[i]);
    free_registers(space);
    if (rc < 0)
        return -1;
    return guard_wait(guard, err);
}

static int keep_chunks(struct workspace *space, struct guard *guard, struct error *err)
{
    struct middles *middles = space->middles;
    mpz_ptr product = space->number;
    uint64_t reached = middles_waypoints_used(middles);
    if (guard_is_suspect(guard) || mpz_sgn(product) == 0)
        return guard_fail(guard, FAULT_ZERO, reached, err);

    const uint64_t next_chunk = middles->chunk + ((uint64_t)1 << height_above_cut(space));
    if (next_chunk < (uint64_t)1 << cut_depth(middles->level)) {
        mpz_swap(middles->partial, product);
        middles->chunk = next_chunk;
    } else {
        if (vault_store(space->vault, VAULT_MIDDLE, middles->level, product, 0, err) < 0)
            return -1;
        middles->level++;
        middles->chunk = 0;
    }
    return guard_pass(guard, middles_waypoints_used(middles), err);
}

/* The hash is taken of the stored copy, which is the one that goes into the file. */
static int hash_middle(struct middles *middles, mpz_t middle, struct vault *vault,
                       struct error *err)
{
    unsigned i = middles->hash.count - 1;
    if (vault_load(vault, VAULT_MIDDLE, i, middle, err) < 0)
        return -1;
    middles->h[i] = proof_hash_add(&middles->hash, middle, vault->exponent);
    return 0;
}

int middles_advance(struct middles *middles, const mpz_t final, struct vault *vault,
                    struct guard *guard, struct error *err)
{
    if (middles->hash.count == 0)
        proof_hash_add(&middles->hash, final, vault->exponent);

    struct workspace space = {middles, vault};
    mpz_init(space.number);
    int rc = 0;
    if (middles->hash.count <= middles->level) {
        rc = hash_middle(middles, space.number, vault, err);
    } else {
        rc = compute_chunks(&space, guard, err);
        if (rc == 0)
            rc = keep_chunks(&space, guard, err);
    }
    mpz_clear(space.number);
    return rc;
}

void middles_rewind(struct middles *middles, unsigned level)
{
    middles->level = level;
    middles->chunk = 0;
    middles->hash.count = 0;
}

bool middles_are_valid(uint64_t level, uint64_t chunk)
{
    return level <= PROOF_MAX_POWER && chunk >> cut_depth(level) == 0;
}

uint64_t middles_waypoints_used(const struct middles *middles)
{
    return ((uint64_t)1 << middles->level) - 1 + (middles->chunk << CHUNK_HEIGHT);
}
