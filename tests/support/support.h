/* support.h: what the unit tests share. It includes cmocka. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "gpu/device/device.h"

/* Fails with the error's text unless `succeeded`. */
#define assert_ok(succeeded, err)                                                                  \
    do {                                                                                           \
        if (!(succeeded))                                                                          \
            fail_msg("%s: %s", #succeeded, (err)->text);                                           \
    } while (0)

/* The first OpenCL device, open for the life of the program. */
struct device *test_device(void);

/* A new, empty folder that is removed when the program ends. Returns its descriptor, which the
 * test closes. `path` may be NULL; otherwise it is given the folder's path. */
int test_directory(const char **path);

/* Opens a file of the reference data in ../shared, or skips the test if that is absent. */
FILE *test_shared_file(const char *name);

/* The path of such a file, valid until the next call; it skips likewise. */
const char *test_shared_path(const char *name);
