/* Linked into owld under ThreadSanitizer. libuv closes descriptors by a raw system call, which the
 * sanitizer cannot see: it would take the next file with that number for the old socket. */
#include <dlfcn.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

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
