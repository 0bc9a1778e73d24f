#include "base/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ERASE_ROW "\r\033[K"

enum stamp { STAMP_NONE, STAMP_TIME, STAMP_PRIORITY };

static _Thread_local char thread_name[32];
static atomic_int level = LOG_INFO, stamp;
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
static char footer[256];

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

void log_start_stamping(void)
{
    /* The variable is inherited, so systemd.exec(5) has it compared with the stream itself. */
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status = {0};
    char stream[48];
    fstat(STDERR_FILENO, &status);
    snprintf(stream, sizeof stream, "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    stamp = journal && strcmp(journal, stream) == 0 ? STAMP_PRIORITY : STAMP_TIME;
}

void log_set_footer(const char *text)
{
    pthread_mutex_lock(&writing);
    if (*text || *footer)
        fprintf(stderr, ERASE_ROW "%s", text);
    snprintf(footer, sizeof footer, "%s", text);
    pthread_mutex_unlock(&writing);
}

void log_line(int priority, const char *format, ...)
{
    if (priority > level)
        return;
    char text[2048], prefix[32] = "";
    int used = snprintf(text, sizeof text, "%s%s", thread_name, *thread_name ? ": " : "");
    va_list args;
    va_start(args, format);
    vsnprintf(text + used, sizeof text - (size_t)used, format, args);
    va_end(args);

    /* Text from users and servers must not steer a terminal. */
    for (char *c = text; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == '\177')
            *c = ' ';

    struct tm local;
    if (stamp == STAMP_PRIORITY)
        snprintf(prefix, sizeof prefix, "<%d>", priority);
    else if (stamp == STAMP_TIME)
        strftime(prefix, sizeof prefix, "%F %T ", localtime_r(&(time_t){time(NULL)}, &local));

    pthread_mutex_lock(&writing);
    for (char *rest = text; rest;)
        fprintf(stderr, "%s%s%s\n%s", *footer ? ERASE_ROW : "", prefix, strsep(&rest, "\n"),
                footer);
    pthread_mutex_unlock(&writing);
}
