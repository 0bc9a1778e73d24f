#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"

static void *or_die(void *block)
{
    if (!block) {
        log_error("out of memory");
        log_flush();
        abort();
    }
    return block;
}

void *memory_new(size_t count, size_t size)
{
    return or_die(calloc(count ? count : 1, size));
}

void *memory_resize(void *old, size_t count, size_t size)
{
    return or_die(reallocarray(old, count ? count : 1, size));
}

void *memory_grow(void *array, size_t count, size_t size)
{
    /* Its room is the next power of two. */
    if (count & (count - 1))
        return array;
    return memory_resize(array, 2 * count, size);
}

char *memory_printf(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    return or_die(length < 0 ? NULL : text);
}
