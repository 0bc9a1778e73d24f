#include "base/log.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>

static _Thread_local char thread_name[32];
static atomic_int level = LOG_INFO;

void log_set_thread_name(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    vsnprintf(thread_name, sizeof thread_name, format, args);
    va_end(args);
}

void log_set_level(int priority)
{
    level = priority;
}

void log_line(int priority, const char *format, ...)
{
    if (priority > level)
        return;
    char text[2048];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    fprintf(stderr, "%s%s%s\n", thread_name, *thread_name ? ": " : "", text);
}
