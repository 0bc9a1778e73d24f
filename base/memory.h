/* memory.h: host allocation that cannot fail.
 * Running out ends the process, as it does inside GMP; all state survives a crash. */
#pragma once

#include <stddef.h>

#include "base/error.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* `count` zeroed elements. */
__attribute__((returns_nonnull)) void *memory_new(size_t count, size_t size);
__attribute__((returns_nonnull)) void *memory_resize(void *old, size_t count, size_t size);

/* Makes room for one more element in an array that has `count`, and has only ever grown so. */
__attribute__((returns_nonnull)) void *memory_grow(void *array, size_t count, size_t size);

__attribute__((returns_nonnull)) PRINTF_LIKE(1) char *memory_printf(const char *format, ...);
