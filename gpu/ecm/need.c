#include "gpu/ecm/need.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/log.h"
#include "gpu/residue/batch.h"

/* At most. Its tables; and for each member a scratch register, and the words and the limbs that
 * are on their way to or from the host. */
static const struct need of_ring = {.registers = 3, .for_each_member = 3};

uint64_t need_bytes(struct need need, uint64_t register_size, size_t full_batch)
{
    const size_t for_each_member = need.for_each_member + of_ring.for_each_member;
    return (need.registers + of_ring.registers + for_each_member * full_batch) * register_size;
}

static uint64_t bytes_on(struct need need, const struct ring *ring)
{
    return need_bytes(need, ring_register_size(ring), ring_full_batch(ring));
}

size_t need_leaves(struct need need, const struct ring *ring, uint64_t memory)
{
    return (memory - MIN(bytes_on(need, ring), memory)) / ring_register_size(ring);
}

/* A word of 8 bytes holds 16 bits or more. */
uint64_t need_nominal_register(uint64_t exponent)
{
    return howmany(exponent, 2);
}

int need_open_ring(struct need need, struct guard *guard, uint64_t memory, struct error *err)
{
    if (guard_open(guard, err) == 0) {
        if (bytes_on(need, guard->ring) <= memory || ring_full_batch(guard->ring) == 1)
            return 0;
    } else if (err->kind != ERROR_MEMORY || guard->options.batch <= 1) {
        return -1;
    }
    log_warning("M%" PRIu64 ": memory is too short for batches, so ECM will be slow",
                guard->exponent);
    guard_close(guard);
    guard->options.batch = 1;
    return guard_open(guard, err);
}
