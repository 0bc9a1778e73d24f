#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static int describe(struct error *err, const char *cause,
                                                          const char *format, va_list args)
{
    char text[sizeof err->text];
    vsnprintf(text, sizeof text, format, args);
    size_t used = strlen(text);
    if (cause)
        snprintf(text + used, sizeof text - used, ": %s", cause);
    memcpy(err->text, text, sizeof text);
    return -1;
}

int error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    describe(err, NULL, format, args);
    va_end(args);
    err->kind = kind;
    err->code = 0;
    return -1;
}

int error_sys(struct error *err, int code, const char *format, ...)
{
    char cause[128];
    va_list args;
    va_start(args, format);
    describe(err, strerror_r(code, cause, sizeof cause), format, args);
    va_end(args);
    err->kind = ERROR_SYSTEM;
    err->code = code;
    return -1;
}

int error_context(struct error *err, const char *format, ...)
{
    const struct error cause = *err;
    va_list args;
    va_start(args, format);
    describe(err, cause.text, format, args);
    va_end(args);
    return -1;
}
