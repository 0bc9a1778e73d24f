/* layout.h: the kernel's own structs, for the host. */
#pragma once

#include <sys/types.h> /* uint and ulong */

#include "gpu/tf/tf_layout.cl"

_Static_assert(sizeof(ulong) == 8, "OpenCL's long has 64 bits");
