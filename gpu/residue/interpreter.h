/* interpreter.h: runs a script step by step, on any ring. */
#pragma once

#include "gpu/residue/formula.h"

struct routine *interpreter_open(struct ring *ring, const struct script *script, struct error *err);
