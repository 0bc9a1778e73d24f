#include "base/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/store.h"

static const double poll_seconds = 0.01;

/* A fork would be slow and unsafe beside the pinned memory of a GPU driver. Returns an errno. */
static int spawn(const char *const *argv, int input, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDERR_FILENO);

    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETPGROUP);

    int code = posix_spawn(pid, argv[0], &actions, &attributes, (char *const *)argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return code;
}

/* So that a program that prints without end does not fill the memory. */
static int drop_excess(int output)
{
    struct stat status;
    if (fstat(output, &status) == 0 && status.st_size > CHILD_OUTPUT_MAX)
        return ftruncate(output, CHILD_OUTPUT_MAX);
    return 0;
}

static int await(struct child *child, pid_t pid, int output, struct error *err)
{
    const double deadline = clock_seconds() + child->seconds;
    int status = 0;
    while (waitpid(pid, &status, WNOHANG) == 0) {
        if (clock_seconds() > deadline) {
            kill(-pid, SIGKILL);
            waitpid(pid, &status, 0);
            child->end = CHILD_OVERDUE;
            return error_set(err, ERROR_SYSTEM, "killed after %.0f s", child->seconds);
        }
        drop_excess(output);
        clock_sleep(poll_seconds);
    }
    if (WIFSIGNALED(status)) {
        child->end = CHILD_SIGNALLED;
        return error_set(err, ERROR_SYSTEM, "ended by signal %d", WTERMSIG(status));
    }
    child->end = CHILD_EXITED;
    if (WEXITSTATUS(status))
        return error_set(err, ERROR_SYSTEM, "exit status %d", WEXITSTATUS(status));
    return 0;
}

static int run_with_files(struct child *child, int input, int output, struct error *err)
{
    if (store_write_all(input, child->input, strlen(child->input)) < 0 ||
        lseek(input, 0, SEEK_SET) < 0 || fcntl(output, F_SETFL, O_APPEND) < 0)
        return error_sys(err, errno, "prepare to start %s", child->argv[0]);
    pid_t pid = 0;
    int code = spawn(child->argv, input, output, &pid);
    if (code)
        return error_sys(err, code, "start %s", child->argv[0]);

    int rc = await(child, pid, output, err);
    ssize_t size = pread(output, child->output, sizeof child->output - 1, 0);
    if (size > 0)
        child->output[size] = '\0';
    return rc;
}

/* Its streams are files in memory: unlike pipes, they cannot hold up either side. */
int child_run(struct child *child, struct error *err)
{
    child->end = CHILD_NOT_STARTED;
    *child->output = '\0';
    int input = memfd_create("input", MFD_CLOEXEC), output = memfd_create("output", MFD_CLOEXEC);
    int rc = 0;
    if (input < 0 || output < 0)
        rc = error_sys(err, errno, "prepare to start %s", child->argv[0]);
    else
        rc = run_with_files(child, input, output, err);
    close(input);
    close(output);
    return rc;
}
