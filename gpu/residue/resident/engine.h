/* engine.h: the state of a resident ring, which its plain operations and its routines share. */
#pragma once

#include "gpu/residue/backend.h"
#include "gpu/residue/resident/blueprint.h"

struct engine {
    struct ring ring;
    struct design design;
    struct launcher *launcher;
    struct buffer *constants, *status;
    uint32_t short_bits; /* the size of a word that is not long */
    unsigned terms;
    bool guarded;
};

struct resident_kernel {
    struct kernel *kernel;
    size_t launch_memory;
};

/* Leaves `kernel` NULL if it fails. */
struct resident_kernel engine_build(struct engine *engine, const struct blueprint *blueprint,
                                    const char *name, struct error *err);

/* Launches enough groups for so many members, unless the ring has failed. */
void engine_launch(struct engine *engine, struct resident_kernel kernel, size_t members,
                   const struct argument *arguments, size_t count);
