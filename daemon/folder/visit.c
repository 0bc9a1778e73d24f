#include "daemon/folder/visit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/store.h"
#include "daemon/folder/delivery.h"
#include "gpu/kind/kind.h"

/* AutoPrimeNet has checked it, and adds the line only once the file is whole. */
static int fetch_start_value(int dir, const struct transfer *transfer, struct error *err)
{
    struct iovec value = {0};
    value.iov_base = store_read(dir, transfer->name.chars, transfer->size, &value.iov_len, err);
    if (!value.iov_base)
        return -1;
    int rc = -1;
    int job_dir = open(transfer->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (job_dir < 0)
        error_sys(err, errno, "open %s", transfer->path);
    else if (value.iov_len != transfer->size)
        error_set(err, ERROR_DAMAGED, "%s is cut short", transfer->name.chars);
    else
        rc = store_replace(job_dir, WORK_CERT_START_FILE, NULL, &value, 1, err);
    if (job_dir >= 0)
        close(job_dir);
    free(value.iov_base);
    return rc;
}

static void deliver(struct visit *visit, int dir)
{
    int appended = delivery_append_results(dir, visit->results, &visit->err);
    visit->has_appended = appended > 0;
    visit->has_failed |= appended < 0;
    if (appended == 0)
        visit->locked = RESULTS_FILE;

    /* The server takes a proof only after its result. */
    for (size_t i = 0; i < visit->proof_count && visit->has_appended; i++) {
        struct transfer *proof = &visit->proofs[i];
        if (!proof->path)
            continue;
        proof->is_done = delivery_copy_proof(dir, visit->folder, proof->path, proof->name.chars,
                                             &visit->err) == 0;
        visit->has_failed |= !proof->is_done;
    }
}

void visit_run(struct visit *visit)
{
    int dir = open(visit->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0) {
        error_sys(&visit->err, errno, "open it");
        visit->outcome = WORKTODO_FAILED;
        visit->has_failed = true;
        return;
    }

    /* AutoPrimeNet keeps an assignment open if it still sees a line of it beside the result. */
    visit->outcome =
        worktodo_update(visit->worktodo, dir, visit->finished, &visit->news, &visit->err);
    visit->has_failed = visit->outcome == WORKTODO_FAILED;
    visit->locked = visit->news.locked;
    deliver(visit, dir);

    for (size_t i = 0; i < visit->start_value_count; i++) {
        struct transfer *transfer = &visit->start_values[i];
        transfer->is_done = fetch_start_value(dir, transfer, &visit->err) == 0;
        visit->has_failed |= !transfer->is_done;
    }
    close(dir);
}

void visit_free(struct visit *visit)
{
    for (size_t i = 0; i < visit->proof_count; i++)
        free(visit->proofs[i].path);
    for (size_t i = 0; i < visit->start_value_count; i++)
        free(visit->start_values[i].path);
    json_decref(visit->finished);
    json_decref(visit->results);
    json_decref(visit->news.keys);
    free(visit);
}
