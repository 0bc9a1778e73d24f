/* kernels.h: builds the sweeps of a shape from the sources in kernels/. */
#pragma once

#include "gpu/device/launcher.h"
#include "gpu/residue/transform/shape.h"

/* What a sweep does; these match the enums of rows.cl and columns.cl. */
enum row_mode { ROWS_CARRY, ROWS_CARRY_WATCHED, ROWS_ADD, ROWS_IMPORT, ROWS_EXPORT };
enum column_mode {
    COLUMNS_SQUARE,
    COLUMNS_PREPARE,
    COLUMNS_MULTIPLY,
    COLUMNS_MULTIPLY_SUM,
    COLUMNS_RESTORE,
};
enum { ANY_MODE = 5 };

/* A kernel's mode is one of those, with any of these added: it takes batches, and the columns'
 * input may be a sum. ANY_MODE always has both. */
enum { FOR_BATCHES = 8, FOR_SUMS = 16, MODES = 32 };

/* The most squarings that a convoy does before it stops to let tests on and off. */
enum { HAUL = 256 };

/* The mode to build for running `mode`, which may have those added. */
unsigned kernels_row_build(const struct shape *shape, unsigned mode);
unsigned kernels_column_build(const struct shape *shape, unsigned mode);

/* The local memory that the launch must bring for a sweep's tile, or 0 if the kernel declares it.
 */
uint64_t kernels_launch_memory(const struct device_info *device, const struct shape *shape,
                               const struct sweep_shape *sweep);

bool kernels_need_extended_launcher(const struct device_info *device, const struct shape *shape);

/* The launcher that runs the shape. The first call for a shape must come from the device's own
 * thread; after that, any thread may call this and the next two. */
struct launcher *kernels_launcher(struct device *device, const struct shape *shape,
                                  struct error *err);

/* `sweep` is the shape's rows or its columns. The caller discards the kernel. */
struct kernel *kernels_build(struct launcher *launcher, const struct shape *shape,
                             const struct sweep_shape *sweep, unsigned mode, const char *name,
                             struct error *err);

/* Builds, side by side, the kernels that a test needs, so that they are in the caches. */
int kernels_prepare(struct device *device, const struct shape *shape, struct error *err);

/* The whole source of a program. The caller frees it. */
char *kernels_source(const struct device_info *device, const struct shape *shape,
                     const struct sweep_shape *sweep, unsigned mode);

/* The 32-bit words in which a thread of the row sweep sends its carries. */
unsigned kernels_mail_words(const struct shape *shape);

/* All the sources, ending in NULL: what tuning depends on. */
extern const char *const kernel_sources[];
