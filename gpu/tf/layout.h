/* layout.h: the kernels' own structs, for the host. */
#pragma once

#include <stddef.h>
#include <sys/types.h> /* uint and ulong */

#include "gpu/tf/kernels/tf_layout.cl"

_Static_assert(sizeof(ulong) == 8, "OpenCL's long has 64 bits");
_Static_assert(sizeof(struct tf_constants) == offsetof(struct tf_constants, primes) + sizeof(uint),
               "some drivers refuse an argument that ends in padding");

static inline struct tf_tile_report *tf_tile_reports(const struct tf_sheet *sheet)
{
    return (struct tf_tile_report *)(sheet + 1);
}
