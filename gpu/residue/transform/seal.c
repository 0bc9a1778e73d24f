#include "gpu/residue/transform/seal.h"

#include <stdlib.h>
#include <zlib.h>

#include "base/memory.h"

struct seal seal_of(const void *data, size_t size)
{
    return (struct seal){size, crc32_z(0, data, size)};
}

int seal_is_broken(struct seal seal, struct launcher *launcher, struct buffer *buffer,
                   struct error *err)
{
    if (seal.size == 0)
        return 0;
    unsigned char *data = memory_new(seal.size, 1);
    int rc = launcher->read(launcher, data, buffer, seal.size, err);
    if (rc == 0)
        rc = seal_of(data, seal.size).crc != seal.crc;
    free(data);
    return rc;
}
