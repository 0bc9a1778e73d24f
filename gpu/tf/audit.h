/* audit.h: the CPU's checks on a launch, against the one error that nobody would notice: a factor
 * that was passed over. */
#pragma once

#include "gpu/tf/plan.h"

/* What the sieve's tables add up to, mod 2^32. */
struct tf_table_totals {
    uint32_t primes_and_roots, small_primes_and_drifts;
};

/* Checks that every group reported, that their sums balance, that each tile has about its due
 * number of survivors, that a sample of the struck candidates are composite, that a sample of the
 * residues are right, and that all hits were kept and divide 2^p - 1. Fails with ERROR_DEVICE. */
int tf_audit(const struct tf_plan *plan, struct tf_table_totals totals, struct tf_lot lot,
             const struct tf_sheet *sheet, struct error *err);
