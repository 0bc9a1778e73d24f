/* segments.h: a script, as the macros that resident_script.cl takes. */
#pragma once

#include <stdio.h>

#include "gpu/residue/formula.h"

void segments_write(FILE *out, const struct script *script);

/* The most values that it holds beside the one being renewed; at least 1. */
unsigned segments_pool(const struct script *script);

/* How many values a call of the formula renews. */
unsigned segments_renewals(const struct script *script, const struct formula *formula);
