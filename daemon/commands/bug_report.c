#include "daemon/commands/bug_report.h"

#include <errno.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/log.h"
#include "base/memory.h"
#include "base/options.h"
#include "base/text.h"
#include "daemon/commands/redact.h"

enum { MAX_MESSAGES = 40, MAX_LINE = 200 };

void bug_report_describe(const struct device_info *info)
{
    printf("  driver %s; family %s%s%s; %s\n", info->driver, info->family->name,
           *info->architecture ? ", " : "", info->architecture,
           info->has_fp64 ? "FP64" : "no FP64");
    printf("  %s at %u MHz; groups of %zu; memory %s; cache %s\n",
           text_count(info->compute_units, "compute unit").chars, info->clock_mhz,
           info->max_group_size, text_size((double)info->memory).chars,
           info->cache ? text_size((double)info->cache).chars : "unknown");
    printf("  local memory %s, extended %s\n", text_size((double)info->local_memory).chars,
           text_size((double)info->extended_local_memory).chars);
}

/* The next line, redacted and then cut short, or NULL at the end. The caller frees it. */
static char *next_line(FILE *from, const struct identity *identity)
{
    char *line = NULL, *redacted = NULL;
    size_t room = 0;
    if (getline(&line, &room, from) > 0) {
        redacted = redact(line, identity);
        const size_t length = strcspn(redacted, "\n");
        redacted[length < MAX_LINE ? length : MAX_LINE] = '\0';
    }
    free(line);
    return redacted;
}

static bool is_among(const char *line, char *const *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(line, lines[i]) == 0)
            return true;
    return false;
}

/* A compiler that fails says the same of each kernel, so each line is shown once. */
static void print_messages(FILE *log, const struct identity *identity)
{
    char *shown[MAX_MESSAGES];
    size_t count = 0, left_out = 0;
    rewind(log);
    for (char *line; (line = next_line(log, identity));) {
        const bool is_new = *line && !is_among(line, shown, count);
        if (is_new && count < MAX_MESSAGES) {
            shown[count++] = line;
            continue;
        }
        left_out += is_new;
        free(line);
    }
    puts(count ? "\nMessages and build logs:" : "\nNo messages or build logs.");
    for (size_t i = 0; i < count; i++) {
        printf("  %s\n", shown[i]);
        free(shown[i]);
    }
    if (left_out)
        printf("  and %s\n", text_count((long long)left_out, "more line").chars);
}

static int relay(pid_t child, FILE *output, FILE *log)
{
    struct utsname system;
    uname(&system);
    const struct passwd *user = getpwuid(getuid());
    const struct identity identity = {system.nodename, user ? user->pw_name : getenv("USER"),
                                      getenv("HOME")};
    /* Ctrl-C ends tests that hang, and still leaves a report. */
    signal(SIGINT, SIG_IGN);
    for (char *line; (line = next_line(output, &identity)); free(line)) {
        puts(line);
        fflush(stdout);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        printf("The next check did not end: %s\n", strsignal(WTERMSIG(status)));
    print_messages(log, &identity);
    fclose(output);
    fclose(log);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_FAILED;
}

int bug_report_run(int (*tests)(void *data), void *data)
{
    int ends[2];
    const int log = memfd_create("log", 0);
    const pid_t child = log >= 0 && pipe(ends) == 0 ? fork() : -1;
    if (child < 0) {
        log_error("cannot start the tests: %s", strerror(errno));
        return EXIT_FAILED;
    }
    if (child > 0) {
        close(ends[1]);
        return relay(child, fdopen(ends[0], "r"), fdopen(log, "r"));
    }

    dup2(ends[1], STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    close(ends[0]);
    close(ends[1]);
    setlinebuf(stdout);
    log_set_level(LOG_NOTICE);
    struct utsname system;
    uname(&system);
    printf("owld %s on %s %s, %s\n\n", OWLD_VERSION, system.sysname, system.release,
           system.machine);
    exit(tests(data));
}
