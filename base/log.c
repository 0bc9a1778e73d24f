#include "base/log.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/spool.h"

#define ERASE_ROW "\r\033[K"

enum prefix { PREFIX_NONE, PREFIX_TIME, PREFIX_PRIORITY };

enum { MESSAGE_SIZE = 2048, PREFIX_SIZE = 32, FOOTER_SIZE = 256 };

static const double flush_seconds = 2, erase_seconds = 0.2;

static _Thread_local char thread_name[32];
static atomic_int level = LOG_INFO, prefix_kind;

/* The lock guards the footer, and keeps the lines of one message together. */
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
static char footer[FOOTER_SIZE];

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

void log_start_prefixing(void)
{
    /* The variable is inherited, so systemd.exec(5) has it compared with the stream itself. */
    const char *journal = getenv("JOURNAL_STREAM");
    struct stat status = {0};
    char stream[48];
    fstat(STDERR_FILENO, &status);
    snprintf(stream, sizeof stream, "%llu:%llu", (unsigned long long)status.st_dev,
             (unsigned long long)status.st_ino);
    prefix_kind = journal && strcmp(journal, stream) == 0 ? PREFIX_PRIORITY : PREFIX_TIME;
}

static void tell_of_loss(uint64_t count)
{
    log_error("the log has dropped %" PRIu64 " lines, as standard error did not take them", count);
}

void log_start_writer(void)
{
    spool_start(tell_of_loss);
    atexit(log_flush);
}

void log_flush(void)
{
    spool_flush(flush_seconds);
}

uint64_t log_count_dropped(void)
{
    return spool_count_lost();
}

void log_set_footer(const char *text)
{
    char row[sizeof ERASE_ROW + FOOTER_SIZE];
    pthread_mutex_lock(&writing);
    const bool was_shown = *footer != '\0';
    snprintf(footer, sizeof footer, "%s", text);
    snprintf(row, sizeof row, ERASE_ROW "%s", footer);
    if (was_shown || *text)
        spool_put(row, false);
    pthread_mutex_unlock(&writing);

    /* The caller is about to print on that row. */
    if (was_shown && !*text)
        spool_flush(erase_seconds);
}

/* Text from users and servers must not steer a terminal. */
static void blank_control_characters(char *text)
{
    for (char *c = text; *c; c++)
        if (((unsigned char)*c < ' ' && *c != '\n') || *c == '\177')
            *c = ' ';
}

static void make_prefix(int priority, char prefix[PREFIX_SIZE])
{
    const time_t now = time(NULL);
    struct tm local;
    *prefix = '\0';
    if (prefix_kind == PREFIX_PRIORITY)
        snprintf(prefix, PREFIX_SIZE, "<%d>", priority);
    else if (prefix_kind == PREFIX_TIME)
        strftime(prefix, PREFIX_SIZE, "%F %T ", localtime_r(&now, &local));
}

void log_line(int priority, const char *format, ...)
{
    if (priority > level)
        return;
    char message[MESSAGE_SIZE], prefix[PREFIX_SIZE];
    int used = 0;
    if (*thread_name)
        used = snprintf(message, sizeof message, "%s: ", thread_name);
    va_list args;
    va_start(args, format);
    vsnprintf(message + used, sizeof message - (size_t)used, format, args);
    va_end(args);
    blank_control_characters(message);
    make_prefix(priority, prefix);

    pthread_mutex_lock(&writing);
    const char *erase = *footer ? ERASE_ROW : "";
    for (char *rest = message; rest;) {
        char line[sizeof ERASE_ROW + PREFIX_SIZE + MESSAGE_SIZE + FOOTER_SIZE];
        snprintf(line, sizeof line, "%s%s%s\n%s", erase, prefix, strsep(&rest, "\n"), footer);
        spool_put(line, priority <= LOG_NOTICE);
    }
    pthread_mutex_unlock(&writing);
}
