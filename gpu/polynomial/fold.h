/* fold.h: the product or the sum of many residues, by halves.
 * x holds `sets` independent lists side by side: entry i of set s is member i sets + s. The results
 * are left in the first `sets` members, and the others are spoilt. */
#pragma once

#include "gpu/residue/batch.h"

/* One multiplication, or one addition, for each member. */
void fold_product(struct batch x, size_t sets);
void fold_sum(struct batch x, size_t sets);
