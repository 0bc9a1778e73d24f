/* log.h: whole lines to standard error, from any thread. */
#pragma once

#include <stdint.h>
#include <syslog.h>

#include "base/error.h"

/* Names the calling thread in its lines, as in "gpu 0: ...". */
PRINTF_LIKE(1) void log_set_thread_name(const char *format, ...);

/* Drops lines less urgent than this syslog priority. The default is LOG_INFO. */
void log_set_level(int priority);

/* Marks each line with its priority if standard error is the journal, and else with the time. */
void log_start_prefixing(void);

/* From now on logging never blocks: a thread writes the lines, and they are dropped when a megabyte
 * is waiting, the least urgent first. Until then each is written at once. */
void log_start_writer(void);

/* Gives that thread a moment to catch up. `exit` does so by itself. */
void log_flush(void);

uint64_t log_count_dropped(void);

/* Keeps `text` on a terminal's last row, below the log, until the next call. "" takes it away. */
void log_set_footer(const char *text);

PRINTF_LIKE(2) void log_line(int priority, const char *format, ...);

#define log_error(...) log_line(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, __VA_ARGS__)
#define log_notice(...) log_line(LOG_NOTICE, __VA_ARGS__)
#define log_info(...) log_line(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_line(LOG_DEBUG, __VA_ARGS__)
