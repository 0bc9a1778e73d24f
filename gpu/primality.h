/* primality.h: the tests of primality, and the certification of a test's proof. */
#pragma once

#include "gpu/kind/kind.h"

extern const struct work_kind prp_kind, ll_kind, cert_kind;

/* prp_kind.open, for a test that carries stage 1 of P-1. The ride must outlive the job. */
struct ride;
void *prp_open_with_ride(const struct work_setup *setup, struct ride *ride, struct error *err);

/* True for 0, and for -2 and 2, which is what the LL test makes of a zeroed residue. */
bool ll_was_zeroed(const mpz_t s, uint64_t p);
