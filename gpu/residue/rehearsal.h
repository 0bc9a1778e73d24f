/* rehearsal.h: tries a routine against GMP, before it is trusted. */
#pragma once

#include "gpu/residue/script.h"

/* Calls each formula a few times, on random values. A wrong answer is an ERROR_DEVICE. */
int rehearse(struct routine *routine, struct ring *ring, const struct script *script,
             struct error *err);
