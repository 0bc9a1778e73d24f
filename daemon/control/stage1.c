/* The "stage1" request, whose steps docs/control-protocol.md lists. One residue travels at a time,
 * and its digest shows whether two clients have got in each other's way. */
#include "daemon/control/stage1.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/log.h"
#include "base/memory.h"
#include "base/task.h"
#include "daemon/jobs/space.h"
#include "gpu/pm1/shelf.h"
#include "gpu/pm1/vet.h"
#include "gpu/work.h"
#include "protocol/chunk.h"
#include "protocol/product.h"

static const char crossed[] = "another import or export of a stage 1 is under way; try again";

/* An import on its way to the shelf. Its checks can take minutes, and a stop waits for the pool, so
 * they run as a task that a stop abandons. */
struct vetting {
    struct loop *loop;
    struct shelf_label label;
    mpz_t y;
    bool lacks_2p;
    int rc;
    struct error err;
    atomic_bool is_over; /* set before the loop is woken, which task_is_done is not */
};

/* While `request` is set and `task` is not, a thread of the pool has all that follows those two. */
struct transfer {
    const struct disk *disk;
    struct shelf *shelf;
    struct request *request;
    struct task *task; /* which has `vetting` */
    struct vetting *vetting;
    int (*step)(struct transfer *transfer, struct error *err);
    uint64_t budget;
    int rc;
    struct error err;

    char *bytes; /* of the residue, least significant first */
    size_t size;
    mpz_t y, product;
};

static void vetting_run(void *data)
{
    struct vetting *vetting = data;
    vetting->rc = stage1_vet(vetting->y, vetting->label.exponent, vetting->label.b1,
                             vetting->lacks_2p, &vetting->err);
    vetting->is_over = true;
    loop_changed(vetting->loop);
}

static void vetting_free(void *data)
{
    struct vetting *vetting = data;
    mpz_clear(vetting->y);
    free(vetting);
}

static void drop_bytes(struct transfer *transfer)
{
    free(transfer->bytes);
    transfer->bytes = NULL;
    transfer->size = 0;
}

static int step_data(struct transfer *transfer, struct error *err)
{
    const json_t *fields = transfer->request->fields;
    size_t offset = (size_t)field_integer(fields, "offset"), size = 0;
    if (offset == 0)
        drop_bytes(transfer);
    if (offset != transfer->size)
        return error_set(err, ERROR_SYSTEM, "%s", crossed);
    if (offset > RING_MAX_EXPONENT / 8)
        return error_set(err, ERROR_INPUT, "its residue is too long");
    void *chunk = chunk_unpack(fields, &size);
    if (!chunk)
        return error_set(err, ERROR_INPUT, "\"base64\" is empty or malformed");
    transfer->bytes = memory_resize(transfer->bytes, offset + size, 1);
    memcpy(transfer->bytes + offset, chunk, size);
    transfer->size += size;
    free(chunk);
    return 0;
}

static int read_label(const json_t *fields, struct shelf_label *label, struct error *err)
{
    struct workline line = {.type = WORK_PM1};
    line.exponent = (uint64_t)field_integer(fields, "exponent");
    line.b1 = line.b2 = (uint64_t)field_integer(fields, "b1");
    if (!line.b1)
        return error_set(err, ERROR_INPUT, "B1 must be above 0");
    if (workline_check(&line, err) < 0 || !work_kind_for(&line, err))
        return -1;
    *label = (struct shelf_label){line.exponent, line.b1, line.b1, .is_imported = true};
    return 0;
}

/* Leaves a vetting, if the shelf wants the residue. */
static int step_keep(struct transfer *transfer, struct error *err)
{
    struct request *request = transfer->request;
    mpz_import(transfer->y, transfer->size, -1, 1, 0, 0, transfer->bytes);
    drop_bytes(transfer);
    if (product_digest(transfer->y) != (uint64_t)field_integer(request->fields, "digest"))
        return error_set(err, ERROR_SYSTEM, "%s", crossed);

    struct shelf_label label = {0}, kept = {0};
    if (read_label(request->fields, &label, err) < 0 ||
        shelf_find(transfer->shelf, label.exponent, &kept, err) < 0)
        return -1;
    if (kept.b1 >= label.b1)
        return 0;
    int rc = shelf_would_take(transfer->shelf, &label, transfer->budget, err);
    if (rc <= 0)
        return rc;

    struct vetting *vetting = transfer->vetting = memory_new(1, sizeof *vetting);
    vetting->loop = transfer->disk->loop;
    vetting->label = label;
    vetting->lacks_2p = field_flag(request->fields, "lacks_2p");
    mpz_init(vetting->y);
    mpz_swap(vetting->y, transfer->y);
    return 0;
}

static int shelve(struct transfer *transfer, const struct vetting *vetting, struct error *err)
{
    const struct shelf_label *label = &vetting->label;
    if (vetting->rc < 0) {
        *err = vetting->err;
        return -1;
    }
    int rc = shelf_put(transfer->shelf, label, vetting->y, NULL, transfer->budget, err);
    if (rc <= 0)
        return rc;
    log_info("M%" PRIu64 ": stage 1 to B1 = %" PRIu64 " is imported", label->exponent, label->b1);
    transfer->request->reply = json_pack("{sb}", "new", true);
    return 0;
}

/* The rest of "keep", once its vetting is over. */
static int step_vetted(struct transfer *transfer, struct error *err)
{
    int rc = shelve(transfer, transfer->vetting, err);
    vetting_free(transfer->vetting);
    transfer->vetting = NULL;
    return rc;
}

static int step_open(struct transfer *transfer, struct error *err)
{
    uint64_t exponent = (uint64_t)field_integer(transfer->request->fields, "exponent");
    struct shelf_label label;
    int found = shelf_find(transfer->shelf, exponent, &label, err);
    if (found == 0)
        return error_set(err, ERROR_INPUT, "no stage 1 of M%" PRIu64 " is kept here", exponent);
    if (found < 0 || shelf_read(transfer->shelf, &label, transfer->y, transfer->product, err) < 0)
        return -1;
    drop_bytes(transfer);
    transfer->bytes = mpz_export(NULL, &transfer->size, -1, 1, 0, 0, transfer->y);
    transfer->request->reply = json_pack("{sI sI}", "b1", (json_int_t)label.b1, "digest",
                                         (json_int_t)product_digest(transfer->y));
    return 0;
}

static int step_read(struct transfer *transfer, struct error *err)
{
    (void)err;
    size_t offset = (size_t)field_integer(transfer->request->fields, "offset");
    if (offset < transfer->size)
        transfer->request->reply =
            chunk_pack(transfer->bytes + offset, MIN(transfer->size - offset, CHUNK_SIZE));
    else
        drop_bytes(transfer);
    return 0;
}

static void run_step(void *data)
{
    struct transfer *transfer = data;
    mpz_inits(transfer->y, transfer->product, NULL);
    transfer->rc = transfer->step(transfer, &transfer->err);
    mpz_clears(transfer->y, transfer->product, NULL);
}

static void answer(struct transfer *transfer)
{
    struct request *request = transfer->request;
    transfer->request = NULL;
    request_conclude(request, transfer->rc < 0 ? &transfer->err : NULL);
}

static void on_step_done(void *data)
{
    struct transfer *transfer = data;
    if (transfer->vetting)
        transfer->task = task_start(vetting_run, transfer->vetting);
    else
        answer(transfer);
}

static void start_step(struct transfer *transfer,
                       int (*step)(struct transfer *transfer, struct error *err))
{
    transfer->step = step;
    transfer->budget = space_for_shelf(transfer->disk);
    loop_offload(transfer->disk->loop, run_step, on_step_done, transfer);
}

static void watch_vetting(void *data)
{
    struct transfer *transfer = data;
    if (!transfer->task)
        return;
    if (transfer->disk->loop->stopping) {
        task_abandon(transfer->task, vetting_free);
        transfer->task = NULL;
        transfer->vetting = NULL;
        transfer->rc = error_set(&transfer->err, ERROR_SYSTEM,
                                 "owld stopped while it checked a stage 1; import that again");
        answer(transfer);
    } else if (transfer->vetting->is_over) {
        task_join(transfer->task);
        transfer->task = NULL;
        start_step(transfer, step_vetted);
    }
}

static void request_stage1(struct request *request)
{
    static const struct {
        const char *name;
        int (*run)(struct transfer *transfer, struct error *err);
    } steps[] = {
        {"data", step_data},
        {"keep", step_keep},
        {"open", step_open},
        {"read", step_read},
    };
    struct transfer *transfer = request->context;
    if (transfer->request) {
        struct error err;
        error_set(&err, ERROR_SYSTEM, "%s", crossed);
        request_fail(request, &err);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        if (field_is(request->fields, "step", steps[i].name)) {
            transfer->request = request;
            start_step(transfer, steps[i].run);
            return;
        }
    }
    request_refuse(request, "\"step\" is data, keep, open or read");
}

void stage1_serve(struct server *server, const struct disk *disk)
{
    static struct transfer transfer;
    transfer = (struct transfer){disk, disk->queue->state->shelf};
    loop_watch(disk->loop, watch_vetting, &transfer);
    server_register(server, "stage1", " step offset base64 exponent b1 lacks_2p digest ",
                    request_stage1, &transfer);
}
