/* cert.h: the certification of another's proof. */
#pragma once

#include "gpu/kind/kind.h"

extern const struct work_kind cert_kind;
