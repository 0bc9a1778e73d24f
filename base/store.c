#include "base/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

int store_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)data + done, size - done);
        if (written < 0 && errno != EINTR)
            return -1;
        done += written < 0 ? 0 : (size_t)written;
    }
    return 0;
}

static int write_parts(int fd, const struct iovec *parts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (store_write_all(fd, parts[i].iov_base, parts[i].iov_len) < 0)
            return -1;
    return 0;
}

/* A failure only leaves it root's, as on a file system that has no owners. */
static void take_owner_of(int dir, int fd)
{
    struct stat parent;
    if (geteuid() != 0 || fstat(dir, &parent) < 0 || parent.st_uid == 0)
        return;
    if (fchown(fd, parent.st_uid, parent.st_gid) < 0)
        errno = 0;
}

int store_open_file(int dir, const char *name, int flags)
{
    int fd = openat(dir, name, flags | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0640);
    if (fd >= 0)
        take_owner_of(dir, fd);
    return fd;
}

int store_make_directory(int dir, const char *name)
{
    if (mkdirat(dir, name, 0750) < 0)
        return -1;
    if (geteuid() != 0)
        return 0;
    int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0)
        return -1;
    take_owner_of(dir, fd);
    return close(fd);
}

int store_create(int dir, const char *name, const struct iovec *parts, size_t count,
                 struct error *err)
{
    int fd = store_open_file(dir, name, O_WRONLY | O_EXCL);
    if (fd < 0)
        return error_sys(err, errno, "create %s", name);
    int rc = 0;
    if (write_parts(fd, parts, count) < 0)
        rc = error_sys(err, errno, "write %s", name);
    if (close(fd) < 0 && rc == 0)
        return error_sys(err, errno, "write %s", name);
    return rc;
}

int store_replace(int dir, const char *name, const char *previous, const struct iovec *parts,
                  size_t count, struct error *err)
{
    char tmp[NAME_MAX + 1];
    if (snprintf(tmp, sizeof tmp, "%s.new", name) >= (int)sizeof tmp)
        return error_sys(err, ENAMETOOLONG, "save %s", name);

    int fd = store_open_file(dir, tmp, O_WRONLY | O_TRUNC);
    if (fd < 0)
        return error_sys(err, errno, "create %s", tmp);

    /* The bytes must reach the disk before the name points at them. */
    int rc = 0;
    if (write_parts(fd, parts, count) < 0 || fsync(fd) < 0)
        rc = error_sys(err, errno, "write %s", tmp);
    else if (previous && renameat(dir, name, dir, previous) < 0 && errno != ENOENT)
        rc = error_sys(err, errno, "rename %s to %s", name, previous);
    else if (renameat(dir, tmp, dir, name) < 0 || fsync(dir) < 0)
        rc = error_sys(err, errno, "replace %s", name);

    close(fd);
    if (rc < 0)
        unlinkat(dir, tmp, 0);
    return rc;
}

int store_rename_durably(int dir, const char *name, int new_dir, const char *new_name,
                         struct error *err)
{
    int fd = openat(dir, name, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_sys(err, errno, "open %s", name);
    int rc = 0;
    if (fsync(fd) < 0 || renameat(dir, name, new_dir, new_name) < 0 || fsync(new_dir) < 0)
        rc = error_sys(err, errno, "write %s", new_name);
    close(fd);
    return rc;
}

static char *read_open_file(int fd, const char *name, size_t limit, size_t *size, struct error *err)
{
    struct stat status;
    if (fstat(fd, &status) < 0) {
        error_sys(err, errno, "read %s", name);
        return NULL;
    }
    size_t expected = (size_t)status.st_size;
    if (expected > limit) {
        error_set(err, ERROR_DAMAGED, "%s has %zu bytes; the limit is %zu", name, expected, limit);
        return NULL;
    }
    char *data = memory_new(expected + 1, 1);
    for (*size = 0; *size < expected;) {
        ssize_t got = read(fd, data + *size, expected - *size);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR) {
            error_sys(err, errno, "read %s", name);
            free(data);
            return NULL;
        }
        *size += got < 0 ? 0 : (size_t)got;
    }
    return data;
}

char *store_read(int dir, const char *name, size_t limit, size_t *size, struct error *err)
{
    int fd = openat(dir, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0) {
        error_sys(err, errno, "open %s", name);
        return NULL;
    }
    char *data = read_open_file(fd, name, limit, size, err);
    close(fd);
    return data;
}

int store_open_directory(int dir, const char *name, struct error *err)
{
    bool is_new = store_make_directory(dir, name) == 0;
    if ((is_new && fsync(dir) < 0) || (!is_new && errno != EEXIST))
        return error_sys(err, errno, "create %s", name);
    int fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return error_sys(err, errno, "open %s", name);
    return fd;
}

int store_open_path(const char *path, struct error *err)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0)
        return fd;
    if (errno != ENOENT || !*path)
        return error_sys(err, errno, "open %s", path);

    char *for_parent = memory_printf("%s", path), *for_name = memory_printf("%s", path);
    int parent = store_open_path(dirname(for_parent), err);
    if (parent >= 0) {
        fd = store_open_directory(parent, basename(for_name), err);
        if (fd < 0)
            error_sys(err, err->code, "create %s", path);
        close(parent);
    }
    free(for_parent);
    free(for_name);
    return fd;
}

int store_list(int dir, int (*visit)(void *data, const char *name, struct error *err), void *data,
               struct error *err)
{
    /* A descriptor of its own, as a copy would share its position with other threads. */
    int fd = openat(dir, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return error_sys(err, errno, "list a folder");
    int rc = 0;
    while (rc == 0) {
        errno = 0;
        const struct dirent *entry = readdir(listing);
        if (!entry)
            break;
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            rc = visit(data, entry->d_name, err);
    }
    if (rc == 0 && errno)
        rc = error_sys(err, errno, "list a folder");
    closedir(listing);
    return rc;
}

static int remove_entry(void *dir, const char *name, struct error *err)
{
    return store_remove(*(int *)dir, name, err);
}

int store_remove(int dir, const char *name, struct error *err)
{
    if (unlinkat(dir, name, 0) == 0 || errno == ENOENT)
        return 0;
    int fd = errno == EISDIR ? openat(dir, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    if (fd < 0)
        return error_sys(err, errno, "remove %s", name);
    int rc = store_list(fd, remove_entry, &fd, err);
    close(fd);
    if (rc == 0 && unlinkat(dir, name, AT_REMOVEDIR) < 0)
        rc = error_sys(err, errno, "remove %s", name);
    return rc;
}
