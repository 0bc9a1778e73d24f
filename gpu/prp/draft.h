/* draft.h: a proof file that is complete but not yet verified. */
#pragma once

#include "gpu/prp/vault.h"
#include "protocol/md5.h"
#include "protocol/proof.h"

#define DRAFT_FILE "proof.draft"

/* Writes DRAFT_FILE in the job's folder, from x_p and the vault's middles, holding one residue at
 * a time. Its bytes are durable on return. */
int draft_write(const struct proof_header *header, const mpz_t final, struct vault *vault,
                char md5[MD5_DIGITS + 1], struct error *err);
