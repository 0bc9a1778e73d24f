/* Preloaded into owld to inject faults. Each is switched, at any time, by a symbolic link in the
 * folder $FAULTS, whose target is its value:
 *
 *   disk    full, short, fsync, read-only, no-permission, hang or slow, under $FAULTS_UNDER
 *   syncs   a number: the process is killed at that fsync of those files
 *   free    the free space to report, in bytes
 *   trace   a file that lists every change to those files
 *   vault   how many of the first reads of the residues for a proof fail with EIO
 *   gpu N   slow, hang, errs (once in a while) or wrong (always), in the squarings that its thread
 *           does with GMP; hang, gone or full, in OpenCL
 *           crash aborts in the squaring of over 4000 bits
 *           stuck hangs for good, in those squarings; pinned hangs there as if inside the kernel
 *           poisoned is gone, and stays so for the life of the process
 *   jacobi  hang
 *   save    hang, in the fsync of a new checkpoint
 *   folder  hang, as a GPU's thread reaches for a job's folder
 *   reads   wrong, to change what is read back from any device
 *   flips   a number: before one launch in so many, a bit flips in one of the device's buffers
 *   builds  text to compile in place of each kernel's source, or crash
 *   cards   a letter for each device, in the order of their PCI addresses, to fill its UUID with;
 *           - hides a device, and . leaves it the CPU's. As with a driver, a process sees no change
 *   fp64    none
 *   name    the name of every device
 *   host    the name of the machine
 *   clock   seconds to add to the date */
#include <CL/cl.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <gmp.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define REAL(function) ((__typeof__(function) *)dlsym(RTLD_NEXT, #function))

enum { QUERY_UUID = 0x106A, QUERY_PCI = 0x410F, SQUARINGS_BETWEEN_ERRORS = 3000 };

struct string {
    char chars[512];
};

static struct string fault(const char *name)
{
    struct string path, value = {""};
    int saved = errno;
    snprintf(path.chars, sizeof path.chars, "%s/%s",
             getenv("FAULTS") ? getenv("FAULTS") : "/nonexistent", name);
    if (readlink(path.chars, value.chars, sizeof value.chars - 1) < 0)
        errno = saved;
    return value;
}

static bool is(const char *name, const char *value)
{
    return strcmp(fault(name).chars, value) == 0;
}

static void delay(const char *name, useconds_t if_slow)
{
    if (is(name, "slow"))
        usleep(if_slow);
    while (is(name, "hang"))
        usleep(10000);
}

/* ---- The disk ---- */

/* The path from $FAULTS_UNDER on, starting with "."; empty if it lies elsewhere. */
static struct string watched(int fd, const char *name)
{
    struct string link, whole = {""}, path = {""};
    const char *root = getenv("FAULTS_UNDER");
    snprintf(link.chars, sizeof link.chars, "/proc/self/fd/%d", fd);
    if (root && readlink(link.chars, whole.chars, sizeof whole.chars - 1) > 0 &&
        strncmp(whole.chars, root, strlen(root)) == 0)
        snprintf(path.chars, sizeof path.chars, ".%s/%s", whole.chars + strlen(root), name);
    return path;
}

static pthread_mutex_t tracing = PTHREAD_MUTEX_INITIALIZER;

/* Returns whether the call may go ahead, in which case `end` follows. */
static bool begin(const struct string *path)
{
    if (*path->chars && is("disk", "read-only")) {
        errno = EROFS;
        return false;
    }
    if (*path->chars && is("disk", "no-permission")) {
        errno = EACCES;
        return false;
    }
    if (*path->chars && *fault("trace").chars)
        pthread_mutex_lock(&tracing);
    return true;
}

static long end(long result, const char *call, const struct string *path, const void *data,
                size_t size)
{
    if (!*path->chars || !*fault("trace").chars)
        return result;
    int saved = errno;
    char *line = malloc(2 * size + 2 * sizeof *path), *at = line;
    at += sprintf(at, "%s %s ", call, path->chars);
    for (size_t i = 0; i < size; i++)
        at += sprintf(at, "%02x", ((const unsigned char *)data)[i]);
    *at++ = '\n';
    int fd = open(fault("trace").chars, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (result >= 0 && REAL(write)(fd, line, (size_t)(at - line)) < 0)
        abort();
    close(fd);
    free(line);
    pthread_mutex_unlock(&tracing);
    errno = saved;
    return result;
}

static struct string thread_name(void)
{
    struct string name = {""};
    prctl(PR_GET_NAME, name.chars);
    return name;
}

static void reach_for_folder(int fd)
{
    if (!*fault("folder").chars || strncmp(thread_name().chars, "gpu", 3) != 0)
        return;
    if (strcmp(watched(fd, "").chars, "./running/") == 0)
        delay("folder", 0);
}

int openat(int fd, const char *file, int oflag, ...)
{
    reach_for_folder(fd);
    if (!(oflag & O_CREAT))
        return REAL(openat)(fd, file, oflag);
    va_list args;
    va_start(args, oflag);
    mode_t mode = va_arg(args, mode_t);
    va_end(args);
    struct string path = watched(fd, file);
    return begin(&path) ? (int)end(REAL(openat)(fd, file, oflag, mode), "create", &path, NULL, 0)
                        : -1;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    static _Atomic long reads;
    const long failures = strtol(fault("vault").chars, NULL, 10);
    if (failures && strstr(watched(fd, "").chars, "/residues/") && ++reads <= failures) {
        errno = EIO;
        return -1;
    }
    return REAL(read)(fd, buf, nbytes);
}

ssize_t write(int fd, const void *buf, size_t n)
{
    struct string path = watched(fd, "");
    if (*path.chars && is("disk", "full")) {
        errno = ENOSPC;
        return -1;
    }
    if (*path.chars && is("disk", "short"))
        n -= n / 2;
    return begin(&path) ? end(REAL(write)(fd, buf, n), "write", &path, buf, n) : -1;
}

int fsync(int fd)
{
    struct string path = watched(fd, "");
    static _Atomic long syncs;
    if (*path.chars && ++syncs == strtol(fault("syncs").chars, NULL, 10))
        raise(SIGKILL);
    if (*path.chars)
        delay("disk", 5000);
    if (strstr(path.chars, "/checkpoint.new"))
        delay("save", 0);
    if (*path.chars && is("disk", "fsync")) {
        errno = EIO;
        return -1;
    }
    return begin(&path) ? (int)end(REAL(fsync)(fd), "fsync", &path, NULL, 0) : -1;
}

int mkdirat(int fd, const char *path, mode_t mode)
{
    reach_for_folder(fd);
    struct string whole = watched(fd, path);
    if (faccessat(fd, path, F_OK, 0) == 0) { /* which even a read-only disk tells */
        errno = EEXIST;
        return -1;
    }
    return begin(&whole) ? (int)end(REAL(mkdirat)(fd, path, mode), "mkdir", &whole, NULL, 0) : -1;
}

int unlinkat(int fd, const char *name, int flag)
{
    struct string path = watched(fd, name);
    return begin(&path) ? (int)end(REAL(unlinkat)(fd, name, flag), "unlink", &path, NULL, 0) : -1;
}

int renameat(int oldfd, const char *old, int newfd, const char *new)
{
    struct string from = watched(oldfd, old), to = watched(newfd, new);
    if (!begin(&from))
        return -1;
    return (int)end(REAL(renameat)(oldfd, old, newfd, new), "rename", &from, to.chars,
                    strlen(to.chars));
}

int fstatvfs(int fildes, struct statvfs *buf)
{
    int result = REAL(fstatvfs)(fildes, buf);
    if (result == 0 && *fault("free").chars)
        buf->f_bavail = strtoull(fault("free").chars, NULL, 10) / buf->f_frsize;
    return result;
}

/* ---- The GPUs ---- */

static int sleep_while_pinned(void *name)
{
    while (is(name, "pinned"))
        usleep(10000);
    return 0;
}

/* Until its child ends, the parent of a vfork is in the state that ps shows as D. */
static void wait_uninterruptibly(void)
{
    char stack[1 << 16];
    struct string gpu = thread_name();
    clone(sleep_while_pinned, stack + sizeof stack, CLONE_VM | CLONE_VFORK, gpu.chars);
}

void mpz_mul(mpz_ptr product, mpz_srcptr a, mpz_srcptr b)
{
    static _Thread_local unsigned squarings;
    static _Thread_local __typeof__(mpz_mul) *real;
    real = real ? real : (__typeof__(mpz_mul) *)dlsym(RTLD_NEXT, "__gmpz_mul");
    real(product, a, b);
    struct string gpu = thread_name();
    if (a != b || !*fault(gpu.chars).chars)
        return;
    delay(gpu.chars, 1000);
    if (is(gpu.chars, "stuck"))
        for (;;)
            pause();
    while (is(gpu.chars, "pinned"))
        wait_uninterruptibly();
    if (is(gpu.chars, "crash") && mpz_sizeinbase(product, 2) > 8000)
        abort();
    if (++squarings % (is(gpu.chars, "wrong") ? 7 : SQUARINGS_BETWEEN_ERRORS) == 0 &&
        (is(gpu.chars, "wrong") || is(gpu.chars, "errs")))
        mpz_combit(product, squarings % 61);
}

int mpz_jacobi(mpz_srcptr a, mpz_srcptr b)
{
    delay("jacobi", 0);
    return ((__typeof__(mpz_jacobi) *)dlsym(RTLD_NEXT, "__gmpz_jacobi"))(a, b);
}

static struct {
    pthread_mutex_t lock;
    cl_mem each[4096];
    size_t count;
    unsigned launches, seed;
} buffers = {PTHREAD_MUTEX_INITIALIZER};

cl_mem clCreateBuffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
                      cl_int *status)
{
    if (is(thread_name().chars, "full")) {
        *status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
        return NULL;
    }
    cl_mem buffer = REAL(clCreateBuffer)(context, flags, size, host, status);
    pthread_mutex_lock(&buffers.lock);
    if (buffer && buffers.count < sizeof buffers.each / sizeof(cl_mem))
        buffers.each[buffers.count++] = buffer;
    pthread_mutex_unlock(&buffers.lock);
    return buffer;
}

cl_int clReleaseMemObject(cl_mem memobj)
{
    pthread_mutex_lock(&buffers.lock);
    for (size_t i = buffers.count; i-- > 0;)
        if (buffers.each[i] == memobj)
            buffers.each[i] = buffers.each[--buffers.count];
    pthread_mutex_unlock(&buffers.lock);
    return REAL(clReleaseMemObject)(memobj);
}

static void flip_a_bit(cl_command_queue queue)
{
    cl_mem buffer = buffers.each[(size_t)rand_r(&buffers.seed) % buffers.count];
    size_t size = 1;
    unsigned char byte = 0;
    REAL(clGetMemObjectInfo)(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
    const size_t at = (size_t)rand_r(&buffers.seed) % size;
    REAL(clEnqueueReadBuffer)(queue, buffer, CL_TRUE, at, 1, &byte, 0, NULL, NULL);
    byte ^= 1 << rand_r(&buffers.seed) % 8;
    REAL(clEnqueueWriteBuffer)(queue, buffer, CL_TRUE, at, 1, &byte, 0, NULL, NULL);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue command_queue, cl_kernel kernel, cl_uint work_dim,
                              const size_t *global_work_offset, const size_t *global_work_size,
                              const size_t *local_work_size, cl_uint num_events_in_wait_list,
                              const cl_event *event_wait_list, cl_event *event)
{
    const unsigned long period = strtoul(fault("flips").chars, NULL, 10);
    if (period) {
        pthread_mutex_lock(&buffers.lock);
        if (++buffers.launches % period == 0 && buffers.count)
            flip_a_bit(command_queue);
        pthread_mutex_unlock(&buffers.lock);
    }
    return REAL(clEnqueueNDRangeKernel)(command_queue, kernel, work_dim, global_work_offset,
                                        global_work_size, local_work_size, num_events_in_wait_list,
                                        event_wait_list, event);
}

cl_program clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                     const size_t *lengths, cl_int *errcode_ret)
{
    const struct string line = fault("builds");
    if (is("builds", "crash"))
        abort();
    if (!*line.chars)
        return REAL(clCreateProgramWithSource)(context, count, strings, lengths, errcode_ret);
    return REAL(clCreateProgramWithSource)(context, 1, (const char *[]){line.chars}, NULL,
                                           errcode_ret);
}

cl_int clFlush(cl_command_queue queue)
{
    delay(thread_name().chars, 0);
    static _Atomic bool poisoned;
    if (is(thread_name().chars, "poisoned"))
        poisoned = true;
    if (poisoned || is(thread_name().chars, "gone"))
        return CL_DEVICE_NOT_AVAILABLE;
    return REAL(clFlush)(queue);
}

cl_int clEnqueueReadBuffer(cl_command_queue command_queue, cl_mem buffer, cl_bool blocking_read,
                           size_t offset, size_t size, void *ptr, cl_uint num_events_in_wait_list,
                           const cl_event *event_wait_list, cl_event *event)
{
    bool spoils = is("reads", "wrong");
    cl_int status =
        REAL(clEnqueueReadBuffer)(command_queue, buffer, blocking_read || spoils, offset, size, ptr,
                                  num_events_in_wait_list, event_wait_list, event);
    for (size_t i = 0; spoils && i < size; i += 4)
        ((unsigned char *)ptr)[i] ^= 1;
    return status;
}

static struct string cards;

__attribute__((constructor)) static void read_cards(void)
{
    cards = fault("cards");
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *size_out)
{
    if (name == CL_DEVICE_NAME && *fault("name").chars) {
        snprintf(value, size, "%s", fault("name").chars);
        return CL_SUCCESS;
    }
    if (name == CL_DEVICE_DOUBLE_FP_CONFIG && is("fp64", "none"))
        return CL_INVALID_VALUE;
    if (!*cards.chars || (name != QUERY_UUID && name != QUERY_PCI && name != CL_DEVICE_TYPE))
        return REAL(clGetDeviceInfo)(device, name, size, value, size_out);

    static _Thread_local cl_device_id seen[16];
    cl_uint index = 0;
    while (seen[index] && seen[index] != device)
        index++;
    seen[index] = device;
    if (cards.chars[index] == '-')
        return CL_INVALID_DEVICE;
    if (cards.chars[index] == '.')
        return REAL(clGetDeviceInfo)(device, name, size, value, size_out);
    if (name == QUERY_UUID)
        memset(value, 0x11 * (cards.chars[index] - 'a' + 10), size);
    else if (name == QUERY_PCI)
        memcpy(value, (cl_uint[]){0, 0xc1 + index, 0, 0}, size);
    else
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    return CL_SUCCESS;
}

/* ---- The machine's name, and the date ---- */

int gethostname(char *name, size_t len)
{
    if (!*fault("host").chars)
        return REAL(gethostname)(name, len);
    snprintf(name, len, "%s", fault("host").chars);
    return 0;
}

time_t time(time_t *timer)
{
    time_t now = REAL(time)(NULL) + strtol(fault("clock").chars, NULL, 10);
    if (timer)
        *timer = now;
    return now;
}
