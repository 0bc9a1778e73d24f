/* need.h: device memory, as the stages count it. */
#pragma once

#include "gpu/checked/guard.h"

/* The registers that some work takes. The ring's own tables and buffers come on top. */
struct need {
    size_t registers;
    size_t for_each_member; /* of ring_full_batch, however few the curves are */
};

/* With the ring's own. */
uint64_t need_bytes(struct need need, uint64_t register_size, size_t full_batch);

/* The registers that so many bytes of that ring hold beside the need; 0 if it does not fit. */
size_t need_leaves(struct need need, const struct ring *ring, uint64_t memory);

/* About the bytes of a register, in the arithmetic whose are largest, for when no ring is open. */
uint64_t need_nominal_register(uint64_t exponent);

/* Opens the guard's ring. If the working space of its batch is refused, or leaves too little for
 * the need, a ring of single registers takes its place. */
int need_open_ring(struct need need, struct guard *guard, uint64_t memory, struct error *err);
