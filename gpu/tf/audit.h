/* audit.h: the CPU's checks on a launch, against the one error that nobody would notice: a factor
 * that was passed over. */
#pragma once

#include "gpu/tf/plan.h"

/* Checks that every tile reported and has about its due number of survivors, that a sample of the
 * struck candidates are composite, that a sample of the residues are right, and that all hits were
 * kept and divide 2^p - 1. Fails with ERROR_DEVICE. */
int tf_audit(const struct tf_plan *plan, const struct tf_batch *batch, unsigned run_count,
             struct error *err);
