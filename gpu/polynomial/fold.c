#include "gpu/polynomial/fold.h"

static void fold(struct batch x, size_t sets, void (*absorb)(struct batch into, struct batch more))
{
    for (size_t left = x.count / sets; left > 1; left -= left / 2) {
        const size_t half = left / 2 * sets;
        absorb(batch_part(x, 0, half), batch_part(x, left * sets - half, half));
    }
}

static void multiply(struct batch into, struct batch more)
{
    batch_multiply(into, just(into), just(more));
}

static void add(struct batch into, struct batch more)
{
    batch_add(into, plus(into, more));
}

void fold_product(struct batch x, size_t sets)
{
    fold(x, sets, multiply);
}

void fold_sum(struct batch x, size_t sets)
{
    fold(x, sets, add);
}
