#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/log.h"
#include "base/store.h"
#include "gpu/work/work.h"
#include "tests/fuzz/fuzz.h"

/* Opens a test that has the input, with a true checksum, as its checkpoint. */
static void resume(const char *line, const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/owld-fuzz-XXXXXX", seal[16];
    struct error err;
    require(mkdtemp(folder));
    struct work_setup setup = {.dir = store_open_path(folder, &err), .settings.proof_power = 2};
    int length = snprintf(seal, sizeof seal, "%08lx\n", crc32_z(0, data, size));
    const struct iovec parts[] = {{(void *)data, size}, {seal, (size_t)length}};
    require(store_create(setup.dir, "checkpoint", parts, COUNT_OF(parts), &err) == 0);
    require(workline_parse(line, &setup.line, &err) == 1);

    const struct work_kind *kind = work_kind_for(&setup.line, &err);
    void *job = kind->open(&setup, &err);
    require(job || err.kind == ERROR_NEWER);
    if (job) {
        struct work_progress progress;
        kind->progress(job, &progress);
        require(progress.fraction >= 0 && progress.fraction <= 1);
        kind->close(job);
    }
    require(store_remove(setup.dir, folder, &err) == 0);
    close(setup.dir);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level(LOG_ERR);
    resume("PRP=127", data, size);
    resume("Test=127", data, size);
    return 0;
}
