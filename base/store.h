/* store.h: files that survive a power cut.
 * Calls block on the disk, so keep them off the event loop. */
#pragma once

#include <stddef.h>
#include <sys/uio.h>

#include "base/error.h"

/* Replaces `name` in the open directory `dir` with the `count` parts, joined. One writer per name.
 * If `previous` is not NULL, the file being replaced takes that name once the new bytes are safe.
 * Returns 0 once all is durable. A failure or a crash leaves no partial file under either name. */
int store_replace(int dir, const char *name, const char *previous, const struct iovec *parts,
                  size_t count, struct error *err);

/* openat with O_CREAT, and mkdirat, which return -1 with errno set. All files are made by these.
 * What root makes goes to the owner of `dir`, so that a service can still use its own directory. */
int store_open_file(int dir, const char *name, int flags);
int store_make_directory(int dir, const char *name);

/* Writes a new file, which is not durable until the caller syncs it. */
int store_create(int dir, const char *name, const struct iovec *parts, size_t count,
                 struct error *err);

/* Makes a file that has been written durable, and then gives it its name in `new_dir`. */
int store_rename_durably(int dir, const char *name, int new_dir, const char *new_name,
                         struct error *err);

/* Reads a whole file, and adds a NUL that `size` does not count. The caller frees it.
 * One of more than `limit` bytes is ERROR_DAMAGED; a missing one has the code ENOENT. */
char *store_read(int dir, const char *name, size_t limit, size_t *size, struct error *err);

/* Opens the directory `name`, first creating it durably if need be. Returns its descriptor. */
int store_open_directory(int dir, const char *name, struct error *err);

/* The same for a path, with any parents that it lacks. */
int store_open_path(const char *path, struct error *err);

/* Calls visit(data, name) for each entry of `dir` but . and .., until one returns -1. */
int store_list(int dir, int (*visit)(void *data, const char *name, struct error *err), void *data,
               struct error *err);

/* Removes a file, or a directory with all that it holds. Its absence is no error. */
int store_remove(int dir, const char *name, struct error *err);

/* write(2), continued after short writes. Returns 0, or -1 with errno set. */
int store_write_all(int fd, const void *data, size_t size);
