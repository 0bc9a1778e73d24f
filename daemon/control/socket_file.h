/* socket_file.h: the name of a Unix socket in the file system. Calls block on the disk. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct socket_file {
    const char *path;
    dev_t device; /* these two tell our socket from another at the same path */
    ino_t inode;
};

/* Makes a socket at file->path, with any folders that it lacks, and returns its descriptor. It
 * replaces one that nobody listens on. Only its owner and group may connect. */
int socket_file_bind(struct socket_file *file, struct error *err);

/* Whether the path still leads to that socket. */
bool socket_file_is_in_place(const struct socket_file *file);

/* Whatever has taken its place is left alone. */
void socket_file_remove(const struct socket_file *file);
