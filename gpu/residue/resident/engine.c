#include "gpu/residue/resident/engine.h"

#include <sys/param.h>

void engine_launch(struct engine *engine, struct kernel *kernel, size_t members,
                   const struct argument *arguments, size_t count)
{
    struct launcher *launcher = engine->launcher;
    const struct launch launch = {
        .kernel = kernel,
        .groups = howmany(members, engine->design.members),
        .threads = engine->design.threads,
        .arguments = arguments,
        .count = count,
        .local_memory = blueprint_launch_memory(&launcher->device->info, &engine->design),
    };
    RING_ATTEMPT(&engine->ring, launcher->launch(launcher, &launch, &engine->ring.failure));
}
