/* resident_routine.h: a script as one kernel, on a resident ring. */
#pragma once

#include "gpu/residue/formula.h"

struct routine *resident_routine_open(struct ring *ring, const struct script *script,
                                      struct error *err);
