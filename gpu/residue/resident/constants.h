/* constants.h: the Tables of resident_stages.cl. */
#pragma once

#include "gpu/residue/resident/design.h"
#include "gpu/residue/transform/tables.h"

struct table table_of_constants(const struct design *design, uint64_t exponent);

/* The roots of a register's frequencies, as convolver_new takes them. */
struct table table_of_frequencies(const struct design *design);
