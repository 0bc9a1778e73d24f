/* Linked into owld when it is built with a sanitizer, for libraries that would mislead it. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

const char *__asan_default_options(void);

/* LLVM, inside PoCL, gives a thread its own signal stack, which ASan would try to unmap. */
const char *__asan_default_options(void)
{
    return "use_sigaltstack=0";
}

/* libuv closes descriptors by a raw system call, which ThreadSanitizer cannot see: it would take
 * the next file with that number for the old socket. */
long syscall(long sysno, ...)
{
    long a[6];
    va_list args;
    va_start(args, sysno);
    for (int i = 0; i < 6; i++)
        a[i] = va_arg(args, long);
    va_end(args);
    if (sysno == SYS_close)
        return close((int)a[0]);
    long (*real)(long, ...) = (long (*)(long, ...))dlsym(RTLD_NEXT, "syscall");
    return real(sysno, a[0], a[1], a[2], a[3], a[4], a[5]);
}
