#include "gpu/residue/transform/correlate.h"

#include <sys/param.h>

#include "gpu/residue/transform/correlation.h"

enum { SUMS = CORRELATE_BATCH };

/* Lists `room` buffers: the first of the `count` multiplicands, and nulls after them.
 * Returns whether any is not null. */
static bool list_buffers(struct residue **buffers, size_t room, struct multiplicand *const *from,
                         size_t count)
{
    bool any = false;
    for (size_t i = 0; i < room; i++) {
        buffers[i] = i < count && from[i] ? &from[i]->storage : NULL;
        any |= buffers[i] != NULL;
    }
    return any;
}

int correlate_run(struct sweeps *sweeps, const struct device_info *device,
                  struct multiplicand *const *sums, size_t count, struct multiplicand *const *a,
                  size_t terms, struct multiplicand *const *b, struct error *err)
{
    const size_t step = correlation_terms(device, sweeps_shape(sweeps)),
                 inputs = 2 * step + SUMS - 1;
    struct residue *buffers[CORRELATE_MAX_BUFFERS];
    for (size_t k = 0; k < count; k += SUMS) {
        list_buffers(buffers + inputs, SUMS, sums + k, count - k);
        bool adds = false;
        for (size_t i = 0; i < terms; i += step) {
            const size_t these = MIN(step, terms - i), reach = these + MIN(SUMS, count - k) - 1;
            list_buffers(buffers, step, a + i, these);
            const bool counts = list_buffers(buffers + step, inputs - step, b + k + i, reach);
            if (!counts && (adds || i + step < terms))
                continue;
            if (sweeps_correlate(sweeps, buffers, inputs + SUMS, (uint32_t)these, adds, err) < 0)
                return -1;
            adds = true;
        }
    }
    return 0;
}
