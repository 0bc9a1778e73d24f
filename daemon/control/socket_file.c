#include "daemon/control/socket_file.h"

#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/store.h"
#include "protocol/control.h"

static int make_folder_for(const char *path, struct error *err)
{
    char *copy = memory_printf("%s", path);
    int dir = store_open_path(dirname(copy), err);
    free(copy);
    if (dir < 0)
        return -1;
    close(dir);
    return 0;
}

static int clear_path(const char *path, struct error *err)
{
    int fd = control_connect(path, err);
    if (fd >= 0) {
        close(fd);
        return error_set(
            err, ERROR_SYSTEM,
            "another owld listens on %s; stop that one, or give this one its own --socket", path);
    }
    if (err->kind == ERROR_INPUT) /* the path is too long */
        return -1;

    struct stat status;
    if (lstat(path, &status) < 0)
        return make_folder_for(path, err);
    if (!S_ISSOCK(status.st_mode))
        return error_set(err, ERROR_INPUT, "%s is there already, and is not a socket", path);
    if (err->code != ECONNREFUSED)
        return -1;
    if (unlink(path) < 0)
        return error_sys(err, errno, "remove the stale socket %s", path);
    return 0;
}

int socket_file_bind(struct socket_file *file, struct error *err)
{
    if (clear_path(file->path, err) < 0)
        return -1;
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return error_sys(err, errno, "make a socket");

    /* Nobody can connect before it listens, and by then it has its mode. */
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", file->path);
    struct stat status;
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || chmod(file->path, 0660) < 0 ||
        stat(file->path, &status) < 0 || listen(fd, SOMAXCONN) < 0) {
        error_sys(err, errno, "listen on %s", file->path);
        close(fd);
        return -1;
    }
    file->device = status.st_dev;
    file->inode = status.st_ino;
    return fd;
}

bool socket_file_is_in_place(const struct socket_file *file)
{
    struct stat status;
    return stat(file->path, &status) == 0 && status.st_dev == file->device &&
           status.st_ino == file->inode;
}

void socket_file_remove(const struct socket_file *file)
{
    if (socket_file_is_in_place(file))
        unlink(file->path);
}
