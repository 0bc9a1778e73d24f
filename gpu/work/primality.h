/* primality.h: the tests of primality, and the certification of a test's proof. */
#pragma once

#include "gpu/work/work.h"

extern const struct work_kind prp_kind, ll_kind, cert_kind;
