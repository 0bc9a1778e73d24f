/* middles.h: computes the middles of a proof from the stored waypoints, a few waypoints at a time.
 * The work is not checked, because the finished proof is. */
#pragma once

#include "gpu/checked/guard.h"
#include "gpu/prp/vault.h"
#include "protocol/proof.h"

/* The most members that its batches have, if the ring takes so many at once. */
enum { MIDDLES_MAX_WIDTH = 8 };

struct middles {
    /* How far it has come. The middles before `level` are in the vault. */
    unsigned level;
    uint64_t chunk;
    mpz_t partial; /* the product of this level's chunks before `chunk` */

    /* Private. It is made again from the vault when the job is reopened. */
    struct proof_hash hash;
    uint64_t h[PROOF_MAX_POWER];
};

/* Does a chunk or a few, or hashes one middle. `final` is x_p. */
int middles_advance(struct middles *middles, const mpz_t final, struct vault *vault,
                    struct guard *guard, struct error *err);

/* Goes back to the start of a level. */
void middles_rewind(struct middles *middles, unsigned level);

/* True if `level` and `chunk` are in range. */
bool middles_are_valid(uint64_t level, uint64_t chunk);

/* How many waypoints have gone in so far. */
uint64_t middles_waypoints_used(const struct middles *middles);
