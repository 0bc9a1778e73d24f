#include "daemon/primenet/proof_file.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"

struct reading {
    struct lane *lane;
    proof_file_done *done;
    char *path, *buffer;
    struct proof_part part;
    struct error err;
    int rc;
};

/* Returns 0, or an errno. */
static int read_part(FILE *file, struct proof_part *part, char *buffer)
{
    if (!buffer)
        return md5_of_stream(file, part->md5, &part->size) < 0 ? errno : 0;
    if (fseeko(file, (off_t)part->offset, SEEK_SET) < 0)
        return errno;
    if (fread(buffer, 1, part->size, file) != part->size)
        return ferror(file) ? errno : EIO;
    md5_of_bytes(buffer, part->size, part->md5);
    return 0;
}

static void read_file(void *data)
{
    struct reading *reading = data;
    FILE *file = fopen(reading->path, "re");
    int code = file ? read_part(file, &reading->part, reading->buffer) : errno;
    if (code)
        reading->rc = error_sys(&reading->err, code, "read the proof");
    if (file)
        fclose(file);
}

static void on_read(void *data)
{
    struct reading *reading = data;
    reading->done(reading->lane, &reading->part, reading->rc < 0 ? &reading->err : NULL);
    free(reading->path);
    free(reading->buffer);
    free(reading);
}

void proof_file_read(struct lane *lane, const struct job *job, uint64_t offset, uint64_t size,
                     proof_file_done *done)
{
    struct reading *reading = memory_new(1, sizeof *reading);
    *reading = (struct reading){lane, done, queue_path(lane->client->queue, job, WORK_PROOF_FILE)};
    if (size)
        reading->buffer = memory_new(size, 1);
    reading->part = (struct proof_part){offset, size, reading->buffer};
    loop_offload(lane->client->loop, read_file, on_read, reading);
}

void proof_file_hash(struct lane *lane, const struct job *job, proof_file_done *done)
{
    proof_file_read(lane, job, 0, 0, done);
}
