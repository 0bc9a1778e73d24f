#include <stdio.h>
#include <unistd.h>
#include <zlib.h>

#include "base/log.h"
#include "base/store.h"
#include "gpu/tf/state.h"
#include "gpu/work.h"
#include "tests/fuzz/fuzz.h"

static void open_job(const struct work_setup *setup)
{
    struct error err;
    struct work *job = work_open(setup, &err);
    require(job || err.kind == ERROR_NEWER);
    if (job) {
        struct work_progress progress;
        work_progress(job, &progress);
        require(progress.fraction >= 0 && progress.fraction <= 1);
        work_close(job);
    }
}

/* Trial factoring cannot open without a device, so only its state is read. */
static void load_tf(const struct work_setup *setup)
{
    struct error err;
    struct tf_state state;
    struct checkpoint checkpoint = {setup->dir, TF_CHECKPOINT};
    if (tf_state_load(&state, &setup->line, &checkpoint, &err) < 0)
        require(err.kind == ERROR_NEWER);
    else
        require(setup->line.bit_lo < state.bits && state.bits <= setup->line.bit_hi);
}

/* Resumes a job that has the input, with a true checksum, as its checkpoint `name`. */
static void resume(const char *line, const char *name, const uint8_t *data, size_t size)
{
    char folder[] = "/dev/shm/owld-fuzz-XXXXXX", seal[16];
    struct error err;
    require(mkdtemp(folder));
    struct work_setup setup = {.dir = store_open_path(folder, &err), .settings.proof_power = 2};
    int length = snprintf(seal, sizeof seal, "%08lx\n", crc32_z(0, data, size));
    const struct iovec parts[] = {{(void *)data, size}, {seal, (size_t)length}};
    require(store_create(setup.dir, name, parts, COUNT_OF(parts), &err) == 0);
    require(workline_parse(line, &setup.line, &err) == 1);

    (setup.line.type == WORK_TF ? load_tf : open_job)(&setup);
    require(store_remove(setup.dir, folder, &err) == 0);
    close(setup.dir);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    log_set_level(LOG_ERR);
    resume("PRP=127", "checkpoint", data, size);
    resume("Test=127", "checkpoint", data, size);
    resume("Pminus1=1,2,131,-1,100,1000", "pm1", data, size);
    resume("ECM=1,2,131,-1,100,1000,5", "ecm", data, size);
    resume("Factor=131,1,40", TF_CHECKPOINT, data, size);
    return 0;
}
