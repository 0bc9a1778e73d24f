#include "gpu/pm1/exponent.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/number/smooth.h"

uint64_t stage1_leg_end(uint64_t from, uint64_t b1)
{
    return MIN(b1, from + (from ? LATER_LEG_MAX : FIRST_LEG_MAX));
}

void stage1_exponent(mpz_t e, uint64_t p, uint64_t from, uint64_t to)
{
    smooth_multiplier(e, from ? 1 : 2 * p, from, to);
}

struct making {
    uint64_t p, from, to;
    mpz_t e;
};

static void making_run(void *data)
{
    struct making *making = data;
    stage1_exponent(making->e, making->p, making->from, making->to);
}

static void making_free(void *data)
{
    struct making *making = data;
    mpz_clear(making->e);
    free(making);
}

struct task *stage1_exponent_start(uint64_t p, uint64_t from, uint64_t to)
{
    struct making *making = memory_new(1, sizeof *making);
    *making = (struct making){.p = p, .from = from, .to = to};
    mpz_init(making->e);
    return task_start(making_run, making);
}

void stage1_exponent_join(mpz_t e, struct task *task)
{
    struct making *making = task_join(task);
    mpz_swap(e, making->e);
    making_free(making);
}

void stage1_exponent_abandon(struct task *task)
{
    task_abandon(task, making_free);
}
