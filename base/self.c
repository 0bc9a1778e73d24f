#include "base/self.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/memory.h"

#define HANDOVER_VARIABLE "OWLD_HANDOVER"

static const double pinned_seconds = 3;

static char path[PATH_MAX];
static char **arguments;
static json_t *inherited;

void self_remember(int argc, char **argv)
{
    /* Now, as the link names a deleted file once the package has been upgraded. */
    if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
        snprintf(path, sizeof path, "%s", argv[0]);
    arguments = memory_new((size_t)argc + 1, sizeof *arguments);
    memcpy(arguments, argv, (size_t)argc * sizeof *arguments);

    const char *text = getenv(HANDOVER_VARIABLE);
    if (text)
        inherited = json_loads(text, 0, NULL);
    unsetenv(HANDOVER_VARIABLE);
}

const char *self_path(void)
{
    return path;
}

json_t *self_handover(void)
{
    return inherited;
}

/* The file starts "pid (name) state", as proc(5) has it. */
static bool is_uninterruptible(const char *stat_path)
{
    char line[128] = "";
    FILE *file = fopen(stat_path, "re");
    if (!file)
        return false;
    const char *name_end = fgets(line, sizeof line, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    return name_end && strncmp(name_end, ") D", 3) == 0;
}

static bool stays_uninterruptible(const char *stat_path)
{
    const double deadline = clock_seconds() + pinned_seconds;
    while (is_uninterruptible(stat_path)) {
        if (clock_seconds() > deadline)
            return true;
        clock_sleep(0.01);
    }
    return false;
}

bool self_is_pinned(void)
{
    glob_t threads = {0};
    glob("/proc/self/task/*/stat", 0, NULL, &threads);
    bool pinned = false;
    for (size_t i = 0; i < threads.gl_pathc && !pinned; i++)
        pinned = stays_uninterruptible(threads.gl_pathv[i]);
    globfree(&threads);
    return pinned;
}

/* A driver's own descriptors would keep its state, and the card's memory, alive. */
static void close_files_on_exec(void)
{
    glob_t files = {0};
    glob("/proc/self/fd/*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        int fd = (int)strtol(strrchr(files.gl_pathv[i], '/') + 1, NULL, 10);
        if (fd > STDERR_FILENO)
            fcntl(fd, F_SETFD, FD_CLOEXEC);
    }
    globfree(&files);
}

int self_restart(const json_t *handover, struct error *err)
{
    char *text = json_dumps(handover, JSON_COMPACT);
    setenv(HANDOVER_VARIABLE, text, true);
    free(text);
    log_flush();
    close_files_on_exec();
    execv(path, arguments);
    return error_sys(err, errno, "restart %s", path);
}
