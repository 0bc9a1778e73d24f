/* proof.h: version 2 proofs of a PRP test: which residues they need, their hashes and their file.
 * Here x_k = 3^(2^k) mod M, and M = 2^p - 1. docs/internals/proofs.md has the mathematics. */
#pragma once

#include <gmp.h>

#include "protocol/workline.h"

enum { PROOF_MAX_POWER = 13, PROOF_HEADER_MAX = KNOWN_FACTORS_MAX + 128, PROOF_DIGEST_SIZE = 32 };

/* The power that costs the tester and the certifier least in sum. */
unsigned proof_best_power(uint64_t p);

/* The highest power, up to `power`, that a proof for p can have. Only a tiny p lowers it. */
unsigned proof_possible_power(uint64_t p, unsigned power);

/* The most bytes that making a proof takes on the disk, the finished file included. */
uint64_t proof_disk_space(uint64_t p, unsigned power);

/* S_0 = p and S_(i+1) = ceil(S_i / 2). */
uint64_t proof_span(uint64_t p, unsigned i);

/* The iterations whose residues a proof needs, in rising order: waypoint 0 is 0 and waypoint
 * 2^power is p. proof_last_waypoint gives the index of the last waypoint at or before an iteration.
 */
uint64_t proof_waypoint(uint64_t p, unsigned power, uint64_t index);
uint64_t proof_last_waypoint(uint64_t p, unsigned power, uint64_t iteration);

/* A residue's bytes: ceil(p / 8) of them, least significant first. The caller frees them. */
size_t proof_residue_size(uint64_t p);
unsigned char *proof_encode(const mpz_t value, uint64_t p);

/* Returns false unless 0 < value < M. */
bool proof_decode(mpz_t value, const void *bytes, uint64_t p);

/* The hash chain, which starts as zeros. It takes x_p and then each middle, for which it returns
 * the exponent h_i. */
struct proof_hash {
    unsigned count;
    unsigned char digest[PROOF_DIGEST_SIZE];
};
uint64_t proof_hash_add(struct proof_hash *hash, const mpz_t value, uint64_t p);

/* A CERT's answer for its final residue. */
void proof_cert_hash(char hex[2 * PROOF_DIGEST_SIZE + 1], const mpz_t value, uint64_t p);

/* The file is this header, and then x_p and `power` middles. */
struct proof_header {
    struct workline test; /* its exponent and known factors */
    unsigned power;
};

/* Returns the length of the text. */
size_t proof_format_header(const struct proof_header *header, char text[PROOF_HEADER_MAX]);

/* Reads the header from the first `size` bytes of a file, and returns its length or -1. */
int proof_parse_header(const char *data, size_t size, struct proof_header *header,
                       struct error *err);
