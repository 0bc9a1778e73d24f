#include "daemon/control/export_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/field.h"
#include "base/memory.h"
#include "protocol/chunk.h"
#include "protocol/parcel.h"

struct reading {
    struct request *request;
    char *folder;
    int (*read)(struct request *request, int dir, struct error *err);
    int rc;
    struct error err;
};

struct listing {
    int dir;
    const char *prefix;
    json_t *paths;
};

static int list_entry(void *data, const char *name, struct error *err)
{
    const struct listing *listing = data;
    const struct text path = text_printf("%s%s", listing->prefix, name);
    if (!parcel_carries(path.chars))
        return 0;
    struct stat status;
    if (fstatat(listing->dir, name, &status, 0) < 0)
        return error_sys(err, errno, "read %s", path.chars);
    if (!S_ISDIR(status.st_mode))
        return json_array_append_new(listing->paths, json_string(path.chars));

    const struct text prefix = text_printf("%s/", path.chars);
    struct listing inner = {store_open_directory(listing->dir, name, err), prefix.chars,
                            listing->paths};
    if (inner.dir < 0)
        return -1;
    int rc = store_list(inner.dir, list_entry, &inner, err);
    close(inner.dir);
    return rc;
}

static int list_paths(struct request *request, int dir, struct error *err)
{
    struct listing listing = {dir, "", json_array()};
    json_object_set_new(request->reply, "paths", listing.paths);
    return store_list(dir, list_entry, &listing, err);
}

static int read_chunk(struct request *request, int dir, struct error *err)
{
    const char *path = field_text(request->fields, "path");
    off_t offset = field_integer(request->fields, "offset");
    if (!parcel_carries(path) || offset < 0)
        return error_set(err, ERROR_INPUT,
                         "\"path\" is one of the job's, with an \"offset\" in it");
    int fd = openat(dir, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return error_sys(err, errno, "open %s", path);

    char *bytes = memory_new(CHUNK_SIZE, 1);
    ssize_t size = pread(fd, bytes, CHUNK_SIZE, offset);
    if (size < 0)
        error_sys(err, errno, "read %s", path);
    else
        request->reply = chunk_pack(bytes, (size_t)size);
    free(bytes);
    close(fd);
    return size < 0 ? -1 : 0;
}

static void run_reading(void *data)
{
    struct reading *reading = data;
    int dir = open(reading->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0) {
        reading->rc = error_sys(&reading->err, errno, "open %s", reading->folder);
        return;
    }
    reading->rc = reading->read(reading->request, dir, &reading->err);
    close(dir);
}

static void on_read(void *data)
{
    struct reading *reading = data;
    request_conclude(reading->request, reading->rc < 0 ? &reading->err : NULL);
    free(reading->folder);
    free(reading);
}

static void start_reading(struct queue *queue, const struct job *job, struct reading fields)
{
    struct reading *reading = memory_new(1, sizeof *reading);
    *reading = fields;
    reading->folder = queue_path(queue, job, ".");
    loop_offload(queue->loop, run_reading, on_read, reading);
}

void export_list_files(struct queue *queue, const struct job *job, struct request *request)
{
    start_reading(queue, job, (struct reading){request, .read = list_paths});
}

void export_read_file(struct queue *queue, const struct job *job, struct request *request)
{
    start_reading(queue, job, (struct reading){request, .read = read_chunk});
}
