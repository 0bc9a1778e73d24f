#include "gpu/residue/transform/convolution_kernel.h"

#include <stdlib.h>
#include <sys/param.h>

#include "gpu/residue/transform/convolution_task.h"

extern const char prelude_cl[], memory_cl[], slots_cl[], members_cl[], convolve_cl[];

enum { DECLARED_TILE = 48 << 10, MAX_THREADS = 256, GROUPS = 2 };

/* On the extended launcher, two groups share a compute unit, and the driver takes 1 KB for each. */
static uint64_t tile_memory(const struct device_info *device, bool extended)
{
    const uint64_t declared = MIN(device->local_memory, DECLARED_TILE);
    if (!extended)
        return declared;
    const uint64_t half = ((uint64_t)device->family->unit_local_kib / GROUPS - 1) << 10;
    return MIN(MAX(declared, half), device->extended_local_memory);
}

static bool can_overlap(const struct device_info *device, const struct spectrum *spectrum,
                        bool extended)
{
    return extended && spectrum->ptx && device->family->ptx >= PTX_OVERLAP;
}

struct convolution_means convolution_means(const struct device_info *device,
                                           const struct spectrum *spectrum, bool extended)
{
    /* PoCL compiles a kernel anew for each size of group, so a CPU has just one. */
    size_t threads = device->is_gpu ? MAX_THREADS : LEAST_THREADS;
    while (threads > device->max_group_size)
        threads /= 2;
    return (struct convolution_means){
        .field = spectrum->field,
        .wide_radices = device->is_gpu && spectrum->field == &fp64_field,
        .points = tile_memory(device, extended) / spectrum->field->point_size,
        .threads = threads,
        .points_alone = extended ? device->extended_local_memory / spectrum->field->point_size : 0,
        .scratch = device->is_gpu ? 256 << 20 : 4 << 20,
        .can_overlap = can_overlap(device, spectrum, extended),
    };
}

unsigned convolution_registers(const struct device_info *device)
{
    return MIN(device->family->unit_registers / (GROUPS * MAX_THREADS), device->family->registers);
}

char *convolution_source(const struct device_info *device, const struct spectrum *spectrum,
                         bool extended, const struct radices *radices)
{
    const struct {
        const char *name;
        uint64_t value;
    } definitions[] = {
        {"FIRST", radices->line[FIRST]},
        {"SECOND", radices->line[SECOND]},
        {"THIRD", radices->line[THIRD]},
        {"CORE", radices->line[CORE]},
        {"OUTER", radices->outer},
        {"DERIVE", radices->outer > 1},
        {"DUALS", spectrum->field->odd_orders != 0},
        {"HYBRID", spectrum->field->is_hybrid},
        {"SCALE_BITS", spectrum->scale_bits},
        {"PTX", spectrum->ptx},
        {"CACHE_POLICIES", spectrum->ptx && device->family->ptx >= PTX_CACHE_POLICY},
        {"LAUNCH_BRINGS_TILE", extended},
        {"OVERLAPS", can_overlap(device, spectrum, extended)},
        {"TILE_BODIES", tile_memory(device, extended) / 16},
        {"PASS_STAGES", PASS_STAGES},
        {"STRETCHES", TASK_STRETCHES},
        {"NO_BUFFER", NO_BUFFER},
        {"THREADS", MAX_THREADS},
        {NULL},
    };
    char *source = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&source, &size);
    for (size_t i = 0; definitions[i].name; i++)
        fprintf(out, "#define %s %llu\n", definitions[i].name,
                (unsigned long long)definitions[i].value);
    fputs("#define EACH_BUFFER(F)", out);
    for (unsigned i = 0; i < TASK_BUFFERS; i++)
        fprintf(out, " F(%u)", i);
    fprintf(out, "\n%s", prelude_cl);
    spectrum->field->write_arithmetic(out, radices);
    fprintf(out, "%s%s%s%s", memory_cl, slots_cl, members_cl, convolve_cl);
    fclose(out);
    return source;
}
