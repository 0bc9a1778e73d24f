/* members.h: batches as kernels/members.cl takes them. */
#pragma once

#include "gpu/residue/backend.h"

struct members {
    uint32_t first, run, skip;
    int32_t step, leap;
};

static inline struct members members_of(struct batch x)
{
    if (!x.store)
        return (struct members){.run = 1};
    return (struct members){(uint32_t)x.first, (uint32_t)x.run, (uint32_t)x.skip, (int32_t)x.step,
                            (int32_t)x.leap};
}

/* NULL for an empty batch. */
static inline struct buffer *buffer_of(struct batch x)
{
    return x.store ? x.store->buffer : NULL;
}
