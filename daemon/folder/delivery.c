#include "daemon/folder/delivery.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <uv.h>

#include "base/memory.h"
#include "base/store.h"
#include "daemon/folder/etiquette.h"
#include "protocol/control.h"

#define PROOF_FOLDER "proof"
#define PROOF_DRAFT "owld-proof.new"

/* More than one delivery can have written. */
enum { TAIL_SIZE = 4 << 20 };

static int append_new_lines(int fd, const char *tail, size_t size, const json_t *results)
{
    if (size && tail[size - 1] != '\n' && store_write_all(fd, "\n", 1) < 0)
        return -1;
    int rc = 0;
    for (size_t i = 0; i < json_array_size(results) && rc == 0; i++) {
        size_t length = 0;
        char *line = control_encode(json_array_get(results, i), &length);
        if (!memmem(tail, size, line, length - 1))
            rc = store_write_all(fd, line, length);
        free(line);
    }
    return rc;
}

static int append(int dir, const json_t *results, struct error *err)
{
    int fd = store_open_file(dir, RESULTS_FILE, O_RDWR | O_APPEND);
    if (fd < 0)
        return error_sys(err, errno, "open " RESULTS_FILE);
    off_t end = lseek(fd, 0, SEEK_END);
    if (end == 0)
        etiquette_share(dir, RESULTS_FILE);

    char *tail = memory_new(TAIL_SIZE, 1);
    ssize_t size = pread(fd, tail, TAIL_SIZE, MAX(end - TAIL_SIZE, 0));
    int rc = 0;
    if (size < 0)
        rc = error_sys(err, errno, "read " RESULTS_FILE);
    else if (append_new_lines(fd, tail, (size_t)size, results) < 0 || fsync(fd) < 0 ||
             fsync(dir) < 0)
        rc = error_sys(err, errno, "write " RESULTS_FILE);
    free(tail);
    close(fd);
    return rc;
}

int delivery_append_results(int dir, const json_t *results, struct error *err)
{
    if (!json_array_size(results))
        return 1;
    int locked = etiquette_lock(dir, RESULTS_FILE, err);
    if (locked <= 0)
        return locked;
    int rc = append(dir, results, err);
    etiquette_unlock(dir, RESULTS_FILE);
    return rc < 0 ? -1 : 1;
}

static int copy_proof(int proofs, const char *folder, const char *path, const char *name,
                      struct error *err)
{
    char *draft = memory_printf("%s/" PROOF_FOLDER "/" PROOF_DRAFT, folder);
    uv_fs_t request;
    int rc = uv_fs_copyfile(NULL, &request, path, draft, 0, NULL);
    uv_fs_req_cleanup(&request);
    free(draft);
    if (rc < 0)
        return error_sys(err, -rc, "copy %s to " PROOF_FOLDER "/%s", path, name);

    etiquette_share(proofs, PROOF_DRAFT);
    return store_rename_durably(proofs, PROOF_DRAFT, proofs, name, err);
}

int delivery_copy_proof(int dir, const char *folder, const char *path, const char *name,
                        struct error *err)
{
    bool is_new = faccessat(dir, PROOF_FOLDER, F_OK, 0) < 0;
    int proofs = store_open_directory(dir, PROOF_FOLDER, err);
    if (proofs < 0)
        return -1;
    if (is_new)
        etiquette_share(dir, PROOF_FOLDER);
    int rc = copy_proof(proofs, folder, path, name, err);
    close(proofs);
    return rc;
}
