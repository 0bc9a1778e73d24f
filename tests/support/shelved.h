/* shelved.h: small P-1 lines, and what their jobs should report and leave on the shelf. */
#pragma once

#include "gpu/pm1/shelf.h"
#include "protocol/result.h"

/* k = 5 * 463, and k = 131 * 337 * 21163. M2029 has no factor within these bounds. */
#define STAGE1_LINE "Pminus1=1,2,2017,-1,"
#define STAGE1_FACTOR "9338711"
#define STAGE2_LINE "Pminus1=1,2,2239,-1,"
#define STAGE2_FACTOR "4183719099359"
#define BARREN_LINE "Pminus1=1,2,2029,-1,"

void assert_pm1_result(struct result result, uint64_t b1, uint64_t b2, const char *factors);

/* With the residue that plain GMP gives. */
void assert_stage1_is_kept(struct shelf *shelf, uint64_t p, uint64_t b1);
