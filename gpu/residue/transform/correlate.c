#include "gpu/residue/transform/correlate.h"

#include <sys/param.h>

extern const char correlate_cl[];

enum { SUMS = CORRELATE_BATCH };

/* Arguments may take 1 KB on any device, and 4 KB on NVIDIA's. Each input has 24 points in local
 * memory, beside the list of buffers. The kernel takes terms in eights. */
static size_t terms_at_once(const struct device_info *device, const struct shape *shape)
{
    const size_t by_arguments = device->max_arguments >= 4096 ? CORRELATE_MAX_TERMS : 24;
    const size_t inputs = (device->local_memory - 2048) / (24 * shape->field->point_size);
    const size_t by_memory = (inputs + 1 - SUMS) / 16 * 8;
    return MIN(by_memory, by_arguments);
}

void correlate_write(FILE *out, const struct device_info *device, const struct shape *shape)
{
    const size_t terms = terms_at_once(device, shape);
    fprintf(out, "#define TERMS %zu\n#define SUMS %d\n#define BUFFERS(F)", terms, SUMS);
    for (size_t i = 0; i < 2 * (terms + SUMS) - 1; i++)
        fprintf(out, " F(%zu)", i);
    fprintf(out, "\n%s", correlate_cl);
}

/* Lists `room` buffers: the first of the `count` multiplicands, and nulls after them.
 * Returns whether any is not null. */
static bool list_buffers(struct buffer **buffers, size_t room, struct multiplicand *const *from,
                         size_t count)
{
    bool any = false;
    for (size_t i = 0; i < room; i++) {
        buffers[i] = i < count && from[i] ? from[i]->storage.buffer : NULL;
        any |= buffers[i] != NULL;
    }
    return any;
}

int correlate_run(struct sweeps *sweeps, const struct device_info *device,
                  struct multiplicand *const *sums, size_t count, struct multiplicand *const *a,
                  size_t terms, struct multiplicand *const *b, struct error *err)
{
    const size_t step = terms_at_once(device, sweeps_shape(sweeps)), inputs = 2 * step + SUMS - 1;
    struct buffer *buffers[CORRELATE_MAX_BUFFERS];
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
