#include "gpu/residue/transform/correlation.h"

#include <sys/param.h>

extern const char correlate_cl[];

enum { SUMS = CORRELATE_BATCH };

/* Arguments may take 1 KB on any device, and 4 KB on NVIDIA's. Each input has 24 points in local
 * memory, beside the buffers' list and checksums. The kernel takes terms in eights. */
size_t correlation_terms(const struct device_info *device, const struct shape *shape)
{
    const size_t by_arguments = device->max_arguments >= 4096 ? CORRELATE_MAX_TERMS : 24;
    const size_t inputs = (device->local_memory - 2048) / (24 * shape->field->point_size);
    const size_t by_memory = (inputs + 1 - SUMS) / 16 * 8;
    return MIN(by_memory, by_arguments);
}

/* Four groups then fit a multiprocessor. Left to itself, the compiler takes enough for two. */
unsigned correlation_registers(const struct shape *shape)
{
    return shape->field->is_hybrid ? MAX_REGISTERS : 168;
}

void correlation_write(FILE *out, const struct device_info *device, const struct shape *shape)
{
    const size_t terms = correlation_terms(device, shape);
    fprintf(out, "#define TERMS %zu\n#define SUMS %d\n#define BUFFERS(F)", terms, SUMS);
    for (size_t i = 0; i < 2 * (terms + SUMS) - 1; i++)
        fprintf(out, " F(%zu)", i);
    fprintf(out, "\n%s", correlate_cl);
}
