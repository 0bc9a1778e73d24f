#include "gpu/ll/inspection.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/task.h"
#include "gpu/residue/mersenne.h"
#include "protocol/product.h"

/* s_(k+1) - 2 = (s_k - 2)(s_k + 2), and s_k + 2 is a square from k = 1 on. So the symbol of
 * s_(k+1) - 2 stays at that of 12, which is -1. A fault changes it for good, half of the time.
 * It is 0, and rightly so, if a factor of M divides an earlier s. */
static void inspect(void *data)
{
    struct inspection *inspection = data;
    double began = clock_seconds();
    product_checked(inspection->next, inspection->mark.value, inspection->mark.value);
    mpz_sub_ui(inspection->next, inspection->next, 2);
    mersenne_reduce(inspection->next, inspection->p);

    mpz_t top, m;
    mpz_inits(top, m, NULL);
    mpz_sub_ui(top, inspection->next, 2);
    mersenne_number(m, inspection->p);
    inspection->passed = mpz_jacobi(top, m) != 1;
    mpz_clears(top, m, NULL);
    inspection->seconds = clock_seconds() - began;
}

void inspection_free(void *data)
{
    struct inspection *inspection = data;
    mpz_clears(inspection->mark.value, inspection->next, NULL);
    free(inspection);
}

struct task *inspection_start(const struct mark *mark, uint64_t p)
{
    struct inspection *inspection = memory_new(1, sizeof *inspection);
    inspection->p = p;
    mpz_inits(inspection->mark.value, inspection->next, NULL);
    mark_copy(&inspection->mark, mark);
    return task_start(inspect, inspection);
}
