#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "base/record.h"
#include "base/text.h"
#include "daemon/jobs/job.h"
#include "tests/fuzz/fuzz.h"

/* The input is given a true checksum, so that the fields behind it are reached. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    int fd = memfd_create("record", 0);
    require(store_write_all(fd, data, size) == 0);
    require(dprintf(fd, "%08lx\n", crc32_z(0, data, size)) > 0);

    struct record record;
    struct error err;
    if (record_load(AT_FDCWD, text_printf("/proc/self/fd/%d", fd).chars,
                    &(struct record_format){"job", 1, 1 << 20}, &record, &err) == 0) {
        require(record.body_size <= size && record.version <= 1);
        require(memcmp(record.body, data + size - record.body_size, record.body_size) == 0);
        job_free(job_from_json(record.fields, &err));
        record_free(&record);
    }
    close(fd);
    return 0;
}
