#include "gpu/residue/resident/blueprint.h"

#include <stdlib.h>
#include <string.h>

#include "gpu/residue/resident/segments.h"
#include "gpu/residue/transform/codelet.h"

extern const char prelude_cl[], members_cl[], resident_fp64_cl[], resident_m61_cl[],
    resident_stages_cl[], resident_words_cl[], resident_carry_cl[], resident_plain_cl[],
    resident_script_cl[];

struct footprint blueprint_footprint(const struct device_info *device,
                                     const struct blueprint *blueprint)
{
    const unsigned pool = blueprint->script ? segments_pool(blueprint->script) : 0;
    return footprint_of(device, blueprint->design, pool);
}

size_t blueprint_launch_memory(const struct device_info *device, const struct blueprint *blueprint)
{
    const size_t size = blueprint_footprint(device, blueprint).local_memory;
    return size > device->local_memory ? size : 0;
}

static void write_sizes(FILE *out, const struct device_info *device,
                        const struct blueprint *blueprint)
{
    const struct design *design = blueprint->design;
    const struct {
        const char *name;
        unsigned value;
    } sizes[] = {
        {"FIRST", design->radix[FIRST]},
        {"SECOND", design->radix[SECOND]},
        {"THIRD", design->radix[THIRD]},
        {"CORE", design->radix[CORE]},
        {"MEMBERS", design->members},
        {"THREADS", design->threads},
        {"PITCH", design_pitch(design)},
        {"SCALED", design_real_factor(design) > 1},
        {"SCALE_BITS", 0},
        {"CARRIES_IN_FP64", blueprint->narrow_carries},
        {"LOCAL_POOL", blueprint_footprint(device, blueprint).local_pool},
        {"PRODUCTS_FOLLOW", design->field == &integer_field},
        {"PTX", design->ptx},
        {"HOST_LIMITS_REGISTERS", device->family->vendor == VENDOR_NVIDIA},
        {"LAUNCH_BRINGS_TILE", blueprint_launch_memory(device, blueprint) > 0},
    };
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        fprintf(out, "#define %s %u\n", sizes[i].name, sizes[i].value);
}

char *blueprint_source(const struct device_info *device, const struct blueprint *blueprint)
{
    const struct design *design = blueprint->design;
    struct radices radices = {.outer = 1};
    memcpy(radices.line, design->radix, sizeof radices.line);

    char *source = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&source, &size);
    write_sizes(out, device, blueprint);
    fputs(prelude_cl, out);
    design->field->write_arithmetic(out, &radices);
    fputs(design->field == &fp64_field ? resident_fp64_cl : resident_m61_cl, out);
    fputs(resident_stages_cl, out);
    fputs(resident_words_cl, out);
    fputs(resident_carry_cl, out);
    if (blueprint->script) {
        segments_write(out, blueprint->script);
        fputs(resident_script_cl, out);
    } else {
        fputs(members_cl, out);
        fputs(resident_plain_cl, out);
    }
    fclose(out);
    return source;
}

struct kernel *blueprint_build(struct launcher *launcher, const struct blueprint *blueprint,
                               const char *name, struct error *err)
{
    const struct device_info *device = &launcher->device->info;
    char *source = blueprint_source(device, blueprint);
    const unsigned registers = blueprint_footprint(device, blueprint).registers;
    struct kernel *kernel = launcher->build(launcher, source, name, registers, err);
    free(source);
    return kernel;
}
