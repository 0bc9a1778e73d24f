#include "ctl/import/stage1.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "protocol/chunk.h"
#include "protocol/product.h"
#include "protocol/stage1_file.h"

enum { FILE_SIZE_MAX = 1 << 30 };

struct unfinished {
    struct file *file;
    uint64_t exponent, b1;
};

struct sending {
    struct session *session;
    struct file *file; /* the one in hand */
    struct stage1_file stage1;
    json_t *kept; /* by exponent, the highest B1 of the folder that the daemon has */
    struct unfinished *unfinished;
    size_t unfinished_count;
    int rc; /* -1 once the daemon has failed */
    struct error *err;
};

static json_t *ask(struct sending *sending, const char *step, json_t *fields)
{
    json_object_update_new(fields, json_pack("{ss ss}", "command", "stage1", "step", step));
    return client_call(&sending->session->steps.call->client, fields, sending->err);
}

static int upload(struct sending *sending)
{
    size_t size = 0;
    char *bytes = memory_new(mpz_sizeinbase(sending->stage1.y, 256), 1);
    mpz_export(bytes, &size, -1, 1, 0, 0, sending->stage1.y);
    size = MAX(size, 1); /* a zero too is for the daemon to judge */
    int rc = 0;
    for (size_t offset = 0; offset < size && rc == 0; offset += CHUNK_SIZE) {
        json_t *chunk = chunk_pack(bytes + offset, MIN(size - offset, CHUNK_SIZE));
        json_object_set_new(chunk, "offset", json_integer((json_int_t)offset));
        json_t *reply = ask(sending, "data", chunk);
        rc = reply ? 0 : -1;
        json_decref(reply);
    }
    free(bytes);
    return rc;
}

static uint64_t kept_b1(const struct sending *sending, uint64_t exponent)
{
    return (uint64_t)field_integer(sending->kept, text_printf("%" PRIu64, exponent).chars);
}

static void tell_new(struct sending *sending)
{
    const struct stage1_file *stage1 = &sending->stage1;
    struct session *session = sending->session;
    if (!session->steps.call->json)
        printf("Kept stage 1 of M%" PRIu64 ", to B1 = %" PRIu64 "\n", stage1->exponent, stage1->b1);
    json_array_append_new(session->new_stages,
                          json_pack("{sI sI}", "exponent", (json_int_t)stage1->exponent, "b1",
                                    (json_int_t)stage1->b1));
}

static int send_finished(struct sending *sending)
{
    const struct stage1_file *stage1 = &sending->stage1;
    if (upload(sending) < 0)
        return -1;
    json_t *fields = json_pack("{sI sI sb sI}", "exponent", (json_int_t)stage1->exponent, "b1",
                               (json_int_t)stage1->b1, "lacks_2p", stage1->lacks_2p, "digest",
                               (json_int_t)product_digest(stage1->y));
    json_t *reply = ask(sending, "keep", fields);
    if (!reply)
        return -1;
    if (field_flag(reply, "new"))
        tell_new(sending);
    json_decref(reply);

    uint64_t highest = MAX(stage1->b1, kept_b1(sending, stage1->exponent));
    json_object_set_new(sending->kept, text_printf("%" PRIu64, stage1->exponent).chars,
                        json_integer((json_int_t)highest));
    file_settle(sending->file, FATE_TAKEN);
    if (stage1->state == STAGE1_IN_STAGE2)
        inventory_name(&sending->session->inventory, sending->file, 0,
                       "owld has its stage 1, but cannot go on with its stage 2, and runs that "
                       "from its start");
    return 0;
}

static void send_line(void *data, unsigned number, char *text)
{
    struct sending *sending = data;
    if (sending->rc < 0 || *text == '#')
        return;
    if (stage1_read_ecm(&sending->stage1, text, sending->err) < 0 || send_finished(sending) < 0)
        sending->rc = session_forgive(sending->session, sending->file, number, sending->err);
}

static int read_binary(struct stage1_file *stage1, const char *bytes, size_t size,
                       struct error *err)
{
    if (stage1_is_prime95(bytes, size))
        return stage1_read_prime95(stage1, bytes, size, err);
    return stage1_read_gpuowl(stage1, bytes, size, err);
}

static void note_unfinished(struct sending *sending)
{
    sending->unfinished =
        memory_grow(sending->unfinished, sending->unfinished_count, sizeof *sending->unfinished);
    sending->unfinished[sending->unfinished_count++] =
        (struct unfinished){sending->file, sending->stage1.exponent, sending->stage1.b1};
}

static void send_binary(struct sending *sending)
{
    size_t size = 0;
    char *bytes = inventory_read(&sending->session->inventory, sending->file, FILE_SIZE_MAX, &size);
    if (!bytes)
        return;
    int rc = read_binary(&sending->stage1, bytes, size, sending->err);
    free(bytes);
    if (rc == 0 && sending->stage1.state == STAGE1_UNFINISHED)
        note_unfinished(sending);
    else if (rc < 0 || send_finished(sending) < 0)
        sending->rc = session_forgive(sending->session, sending->file, 0, sending->err);
}

/* A backup from before the end of a stage 1 is overtaken by the file from after it. */
static void settle_unfinished(struct sending *sending, const struct unfinished *unfinished)
{
    uint64_t kept = kept_b1(sending, unfinished->exponent);
    if (kept && kept >= unfinished->b1)
        file_settle(unfinished->file, FATE_NO_WORK);
    else
        inventory_name(&sending->session->inventory, unfinished->file, 0,
                       "owld takes a saved P-1 only once its stage 1 is finished; to keep the "
                       "progress, finish that in the old program and import again");
}

/* GMP-ECM leaves the name of a save file to its user, who may pick one like another program's. */
static void find_ecm_files(struct inventory *inventory, enum role among)
{
    for (struct file *file = NULL; (file = inventory_next(inventory, among, file));)
        if (inventory_starts_with(inventory, file, "METHOD=P-1;"))
            file->role = ROLE_STAGE1_LINES;
}

int stage1_send_all(struct session *session, struct error *err)
{
    struct inventory *inventory = &session->inventory;
    struct sending sending = {session, .kept = json_object(), .err = err};
    find_ecm_files(inventory, ROLE_UNUSABLE);
    find_ecm_files(inventory, ROLE_STAGE1);
    mpz_init(sending.stage1.y);
    while (sending.rc == 0 && (sending.file = inventory_next(inventory, ROLE_STAGE1, sending.file)))
        send_binary(&sending);
    while (sending.rc == 0 &&
           (sending.file = inventory_next(inventory, ROLE_STAGE1_LINES, sending.file)))
        inventory_read_lines(inventory, sending.file, FILE_SIZE_MAX, send_line, &sending);
    for (size_t i = 0; i < sending.unfinished_count && sending.rc == 0; i++)
        settle_unfinished(&sending, &sending.unfinished[i]);
    mpz_clear(sending.stage1.y);
    json_decref(sending.kept);
    free(sending.unfinished);
    return sending.rc;
}
