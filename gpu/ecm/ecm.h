/* ecm.h: the elliptic curve method, on as many curves at once as fill the card. */
#pragma once

#include "gpu/kind/kind.h"

extern const struct work_kind ecm_kind;
