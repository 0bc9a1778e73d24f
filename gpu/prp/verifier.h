/* verifier.h: checks a proof file on the device, a step at a time. */
#pragma once

#include "gpu/checked/chain.h"
#include "protocol/proof.h"

struct verifier {
    struct proof_header header;

    /* Squares the folded start value. A caller that saved its mark may put that back before the
     * first step, to go on from there. */
    struct chain chain;

    /* Private. */
    int fd;
    size_t header_size;
    struct proof_hash hash;
    mpz_t a, b;
};

/* Reads the header and checks the file's length; it needs no ring yet. A file that is no proof is
 * ERROR_INPUT. Close the verifier even after a failure. */
int verifier_open(struct verifier *verifier, int dir, const char *name, struct guard *guard,
                  double period, struct error *err);
void verifier_close(struct verifier *verifier);

/* Returns 0 while there is more to do, and 1 once the proof is shown to hold. A proof that does not
 * hold is ERROR_INPUT. */
int verifier_advance(struct verifier *verifier, double seconds, struct error *err);

/* The x_p that the proof vouches for. */
int verifier_read_final(const struct verifier *verifier, mpz_t final, struct error *err);
