/* platforms.h: the OpenCL drivers of this machine. Calls may block in them. */
#pragma once

#include <CL/cl.h>
#include <stdbool.h>

enum { MAX_PLATFORMS = 16 };

/* Whether the user has told the loader which drivers to use, through OCL_ICD_VENDORS. */
bool platforms_are_picked(void);

/* Lists each platform once, those of the cards' own makers first, and returns how many there are.
 * NVIDIA's is found even without its vendor file, unless they are picked. */
size_t platforms_list(cl_platform_id platforms[MAX_PLATFORMS]);
