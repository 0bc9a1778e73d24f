#include "gpu/residue/resident/engine.h"

#include <sys/param.h>

struct resident_kernel engine_build(struct engine *engine, const struct blueprint *blueprint,
                                    const char *name, struct error *err)
{
    struct launcher *launcher = engine->launcher;
    return (struct resident_kernel){blueprint_build(launcher, blueprint, name, err),
                                    blueprint_launch_memory(&launcher->device->info, blueprint)};
}

void engine_launch(struct engine *engine, struct resident_kernel kernel, size_t members,
                   const struct argument *arguments, size_t count)
{
    struct launcher *launcher = engine->launcher;
    const struct launch launch = {
        .kernel = kernel.kernel,
        .groups = howmany(members, engine->design.members),
        .threads = engine->design.threads,
        .arguments = arguments,
        .count = count,
        .local_memory = kernel.launch_memory,
    };
    RING_ATTEMPT(&engine->ring, launcher->launch(launcher, &launch, &engine->ring.failure));
}
