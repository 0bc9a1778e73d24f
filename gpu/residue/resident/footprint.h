/* footprint.h: what the groups of a design take of a compute unit. */
#pragma once

#include "gpu/device/discover.h"
#include "gpu/residue/resident/design.h"

/* The pool that designs are chosen for. Both forms of elliptic curve need no more. */
enum { USUAL_POOL = 4 };

/* A routine that spills more is slower than plain operations. */
#define MOST_SPILLED 0.45

struct footprint {
    unsigned registers;  /* the most for a thread */
    unsigned local_pool; /* the values of the pool that registers leave to local memory */
    double spilled; /* the registers that there is still no room for, over those that there are */
    size_t local_memory; /* of a group */
    bool fits;           /* whether that many groups have their threads and local memory */
};

/* A plain operation has a pool of 0. */
struct footprint footprint_of(const struct device_info *device, const struct design *design,
                              unsigned pool);
