/* proof_file.h: reading a finished job's proof on the thread pool, for its upload. */
#pragma once

#include "daemon/primenet/client.h"

struct proof_part {
    uint64_t offset, size;
    const char *bytes; /* NULL for the whole file, which is only hashed */
    char md5[MD5_DIGITS + 1];
};

/* With `err` set, the part is undefined. Both last as long as the call. */
typedef void proof_file_done(struct lane *lane, const struct proof_part *part,
                             const struct error *err);

void proof_file_hash(struct lane *lane, const struct job *job, proof_file_done *done);
void proof_file_read(struct lane *lane, const struct job *job, uint64_t offset, uint64_t size,
                     proof_file_done *done);
