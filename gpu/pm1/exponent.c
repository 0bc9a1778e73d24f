#include "gpu/pm1/exponent.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "gpu/number/smooth.h"
#include "protocol/product.h"

uint64_t stage1_leg_end(uint64_t from, uint64_t b1)
{
    return MIN(b1, from + (from ? LATER_LEG_MAX : FIRST_LEG_MAX));
}

bool stage1_leg_is_long(uint64_t from, uint64_t to)
{
    return from == 0 && to > LATER_LEG_MAX;
}

void stage1_exponent(mpz_t e, uint64_t p, uint64_t from, uint64_t to)
{
    smooth_multiplier(e, from ? 1 : 2 * p, from, to);
}

struct making {
    uint64_t p, to;
    mpz_t e;
};

/* The last lcm(1, ..., to) that was made, as jobs tend to come with one B1. The lock also keeps a
 * card full of jobs from each making its own at once, in 300 MB apiece. */
static struct {
    pthread_mutex_t lock;
    uint64_t to, digest;
    mpz_t lcm;
} shared = {PTHREAD_MUTEX_INITIALIZER};

static void make_shared(uint64_t to)
{
    if (!shared.to)
        mpz_init(shared.lcm);
    smooth_multiplier(shared.lcm, 1, 0, to);
    shared.to = to;
    shared.digest = product_digest(shared.lcm);
}

static void making_run(void *data)
{
    struct making *making = data;
    pthread_mutex_lock(&shared.lock);
    if (shared.to != making->to)
        make_shared(making->to);
    for (unsigned tries = 1;; tries++) {
        mpz_mul_ui(making->e, shared.lcm, 2 * making->p);
        if (product_digest(making->e) == product_digest_of(shared.digest, 2 * making->p, 0))
            break;
        product_note_fault("the exponent of stage 1", tries);
        make_shared(making->to); /* it may have changed in memory since it was made */
    }
    pthread_mutex_unlock(&shared.lock);
}

static void making_free(void *data)
{
    struct making *making = data;
    mpz_clear(making->e);
    free(making);
}

struct task *stage1_exponent_start(uint64_t p, uint64_t to)
{
    struct making *making = memory_new(1, sizeof *making);
    *making = (struct making){.p = p, .to = to};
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
