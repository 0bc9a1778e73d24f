/* headline.h: the answer to "is all well?" in a few words. */
#pragma once

#include <jansson.h>

/* From a reply to `status`, as in "2 of 3 GPUs working, 1 needs attention". It says "all is well"
 * only while work is being done and nothing is amiss or in doubt. The caller frees it. */
char *headline_of(const json_t *status);
