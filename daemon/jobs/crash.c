#include "daemon/jobs/crash.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/store.h"
#include "base/text.h"

/* A byte for each crash. */
#define MARKS_FILE "job-crashes"

static _Thread_local int folder_in_use = -1;
static _Atomic int common_folder = -1;
static struct sigaction previous[NSIG];

static void on_crash(int number)
{
    const int folder = folder_in_use >= 0 ? folder_in_use : common_folder;
    int fd = store_open_file(folder, MARKS_FILE, O_WRONLY | O_APPEND);
    if (fd >= 0 && write(fd, "!", 1) == 1)
        fsync(fd);
    sigaction(number, &previous[number], NULL);
    raise(number);
}

void crash_watch(void)
{
    static const int numbers[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
    static bool watching;
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaction(numbers[i], &(struct sigaction){.sa_handler = on_crash},
                  watching ? NULL : &previous[numbers[i]]);
    watching = true;
}

void crash_set_folder(int dir)
{
    folder_in_use = dir;
}

void crash_set_common_folder(int dir)
{
    common_folder = dir;
}

bool crash_take_blame(int dir, const char *folder)
{
    const struct text path = text_printf("%s/" MARKS_FILE, folder);
    struct stat status;
    if (fstatat(dir, path.chars, &status, 0) < 0 || status.st_size < 2)
        return false;
    unlinkat(dir, path.chars, 0);
    return true;
}
