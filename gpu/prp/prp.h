/* prp.h: the probable-prime test, with its proof. */
#pragma once

#include "gpu/kind/kind.h"

extern const struct work_kind prp_kind;
