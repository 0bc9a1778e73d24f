/* blueprint.h: builds the kernels of a design. They do not depend on the exponent. */
#pragma once

#include "gpu/device/launcher.h"
#include "gpu/residue/formula.h"
#include "gpu/residue/resident/footprint.h"

struct blueprint {
    const struct design *design;
    const struct script *script; /* for the kernel `run`; NULL for `combine` and `operate` */
    bool narrow_carries;         /* of 32 bits */
};

struct footprint blueprint_footprint(const struct device_info *device,
                                     const struct blueprint *blueprint);

/* The local memory that a launch must bring, or 0 if the kernel declares it. */
size_t blueprint_launch_memory(const struct device_info *device, const struct blueprint *blueprint);

/* The caller frees it. */
char *blueprint_source(const struct device_info *device, const struct blueprint *blueprint);

struct kernel *blueprint_build(struct launcher *launcher, const struct blueprint *blueprint,
                               const char *name, struct error *err);
