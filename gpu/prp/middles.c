/* The middle m_i is T(0, 0), where
 *
 *     T(i, o) = x_(o + S_(i+1))
 *     T(j, o) = T(j+1, o)^(h_j) T(j+1, o + S_(j+1))    for j < i.
 *
 * The tree is cut at depth t into chunks of a few leaves. Then m_i is the product of the chunks,
 * each raised to the h_j of every left turn on the way down to it. That costs some more powerings
 * than one recursion, but all that has to be saved between two chunks is one residue. */
#include "gpu/prp/middles.h"

#include "gpu/checked/power.h"

enum { CHUNK_HEIGHT = 3 };

struct workspace {
    struct middles *middles;
    struct vault *vault;
    struct residue *stack[CHUNK_HEIGHT + 1];
    struct multiplicand *spare;
    mpz_t number;
};

static unsigned cut_depth(uint64_t level)
{
    return level > CHUNK_HEIGHT ? (unsigned)level - CHUNK_HEIGHT : 0;
}

static void raise_to_h(struct workspace *space, struct residue *x, unsigned j)
{
    mpz_set_ui(space->number, space->middles->h[j]);
    multiplicand_set(space->spare, x);
    power_raise(x, space->spare, space->number);
}

/* The leaves of m_i, in order, are the waypoints that power i + 1 has and power i has not. */
static uint64_t leaf_iteration(const struct workspace *space, uint64_t leaf)
{
    return proof_waypoint(space->vault->exponent, space->middles->level + 1, 2 * leaf + 1);
}

static int load_leaf(struct workspace *space, struct residue *x, uint64_t leaf, struct error *err)
{
    uint64_t iteration = leaf_iteration(space, leaf);
    if (vault_load(space->vault, VAULT_WAYPOINT, iteration, space->number, err) < 0)
        return -1;
    if (leaf + 1 < (uint64_t)1 << space->middles->level)
        vault_prefetch(space->vault, leaf_iteration(space, leaf + 1));
    residue_set(x, space->number);
    return 0;
}

/* stack[0] = the value of a node at depth j, counted from the left. It uses the registers above. */
static int subtree(struct workspace *space, struct residue **stack, unsigned j, uint64_t node,
                   struct error *err)
{
    if (j == space->middles->level)
        return load_leaf(space, stack[0], node, err);
    if (subtree(space, stack, j + 1, 2 * node, err) < 0)
        return -1;
    raise_to_h(space, stack[0], j);
    if (subtree(space, stack + 1, j + 1, 2 * node + 1, err) < 0)
        return -1;
    residue_multiply(stack[0], stack[0], stack[1]);
    return 0;
}

/* number = the product of this level's chunks, up to and including the present one. */
static int add_chunk(struct workspace *space, struct error *err)
{
    const struct middles *middles = space->middles;
    struct residue *x = space->stack[0];
    unsigned depth = cut_depth(middles->level);
    if (subtree(space, space->stack, depth, middles->chunk, err) < 0)
        return -1;
    for (unsigned j = 0; j < depth; j++)
        if (!(middles->chunk >> (depth - 1 - j) & 1))
            raise_to_h(space, x, j);
    if (middles->chunk > 0) {
        residue_set(space->stack[1], middles->partial);
        residue_multiply(x, x, space->stack[1]);
    }
    return residue_get(space->number, x, err);
}

static int compute_chunk(struct workspace *space, struct guard *guard, struct error *err)
{
    space->spare = multiplicand_new(guard->ring, err);
    bool has_room = space->spare;
    for (size_t i = 0; i <= CHUNK_HEIGHT && has_room; i++) {
        space->stack[i] = residue_new(guard->ring, err);
        has_room = space->stack[i];
    }
    int rc = -1;
    if (has_room)
        rc = add_chunk(space, err);
    for (size_t i = 0; i <= CHUNK_HEIGHT; i++)
        residue_free(space->stack[i]);
    multiplicand_free(space->spare);
    if (rc < 0)
        return -1;
    return guard_wait(guard, err);
}

static int keep_chunk(struct middles *middles, mpz_t product, struct vault *vault,
                      struct guard *guard, struct error *err)
{
    uint64_t reached = middles_waypoints_used(middles);
    if (guard_is_suspect(guard) || mpz_sgn(product) == 0)
        return guard_fail(guard, FAULT_ZERO, reached, err);

    if (middles->chunk + 1 < (uint64_t)1 << cut_depth(middles->level)) {
        mpz_swap(middles->partial, product);
        middles->chunk++;
    } else {
        if (vault_store(vault, VAULT_MIDDLE, middles->level, product, 0, err) < 0)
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
        rc = compute_chunk(&space, guard, err);
        if (rc == 0)
            rc = keep_chunk(middles, space.number, vault, guard, err);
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
