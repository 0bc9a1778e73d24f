/* ll.h: the Lucas-Lehmer test. */
#pragma once

#include "gpu/kind/kind.h"

extern const struct work_kind ll_kind;
