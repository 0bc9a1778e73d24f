/* owlctl export --stage1: copies kept stages 1 of P-1 into the files of Prime95 and GMP-ECM. */
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/store.h"
#include "ctl/commands.h"
#include "protocol/chunk.h"
#include "protocol/product.h"
#include "protocol/stage1_file.h"

struct exporting {
    struct invocation *call;
    const char *path;
    int dir;
    struct stage1_file stage1;
    json_t *told;
};

static json_t *ask(struct exporting *exporting, const char *step, const char *key, uint64_t value,
                   struct error *err)
{
    json_t *request =
        json_pack("{ss ss sI}", "command", "stage1", "step", step, key, (json_int_t)value);
    return client_call(&exporting->call->client, request, err);
}

static int download_y(struct exporting *exporting, struct error *err)
{
    char *bytes = NULL;
    size_t size = 0, added = 0;
    json_t *reply = NULL;
    while ((reply = ask(exporting, "read", "offset", size, err))) {
        void *chunk = chunk_unpack(reply, &added);
        json_decref(reply);
        if (!chunk) {
            mpz_import(exporting->stage1.y, size, -1, 1, 0, 0, bytes);
            free(bytes);
            return 0;
        }
        bytes = memory_resize(bytes, size + added, 1);
        memcpy(bytes + size, chunk, added);
        size += added;
        free(chunk);
    }
    free(bytes);
    return -1;
}

static int download(struct exporting *exporting, struct error *err)
{
    struct stage1_file *stage1 = &exporting->stage1;
    json_t *reply = ask(exporting, "open", "exponent", stage1->exponent, err);
    if (!reply)
        return -1;
    stage1->b1 = (uint64_t)field_integer(reply, "b1");
    uint64_t digest = (uint64_t)field_integer(reply, "digest");
    json_decref(reply);
    if (download_y(exporting, err) < 0)
        return -1;
    if (product_digest(stage1->y) != digest)
        return error_set(err, ERROR_SYSTEM, "another import or export got in the way; try again");
    return 0;
}

/* A file that is there already may hold the other program's later work. */
static int write_files(struct exporting *exporting, struct error *err)
{
    const struct stage1_file *stage1 = &exporting->stage1;
    const struct {
        struct text name;
        char *(*encode)(const struct stage1_file *file, size_t *size);
    } files[] = {
        {stage1_prime95_name(stage1->exponent), stage1_write_prime95},
        {text_printf("M%" PRIu64 ".save", stage1->exponent), stage1_write_ecm},
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        if (faccessat(exporting->dir, files[i].name.chars, F_OK, 0) == 0)
            return error_set(err, ERROR_INPUT, "%s is there already", files[i].name.chars);
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct iovec file = {NULL};
        file.iov_base = files[i].encode(stage1, &file.iov_len);
        int rc = store_replace(exporting->dir, files[i].name.chars, NULL, &file, 1, err);
        free(file.iov_base);
        if (rc < 0)
            return -1;
    }

    if (!exporting->call->json)
        printf("Exported stage 1 of M%" PRIu64 ", to B1 = %" PRIu64 ", as %s and %s in %s\n",
               stage1->exponent, stage1->b1, files[0].name.chars, files[1].name.chars,
               exporting->path);
    json_array_append_new(exporting->told,
                          json_pack("{sI sI ss ss}", "exponent", (json_int_t)stage1->exponent, "b1",
                                    (json_int_t)stage1->b1, "prime95", files[0].name.chars,
                                    "gmp_ecm", files[1].name.chars));
    return 0;
}

static int export_one(struct exporting *exporting, const char *name, struct error *err)
{
    if (!text_starts_with(name, "M") || !text_is_made_of(name + 1, "0123456789") ||
        strlen(name) > 11)
        return error_set(err, ERROR_INPUT, "--stage1 takes numbers such as M127, not \"%s\"", name);
    exporting->stage1.exponent = strtoull(name + 1, NULL, 10);
    if (download(exporting, err) < 0)
        return -1;
    if (exporting->dir < 0)
        exporting->dir = store_open_path(exporting->path, err);
    if (exporting->dir < 0 || write_files(exporting, err) < 0)
        return error_context(err, "export %s to %s", name, exporting->path);
    return 0;
}

int ctl_export_stage1(struct invocation *call, struct error *err)
{
    struct exporting exporting = {call, call->operands[call->operand_count - 1], -1,
                                  .told = json_array()};
    mpz_init(exporting.stage1.y);
    int rc = 0;
    for (int i = 0; i < call->operand_count - 1 && rc == 0; i++)
        rc = export_one(&exporting, call->operands[i], err);
    if (rc == 0 && call->json)
        control_print(json_pack("{sb sO}", "ok", 1, "stage1", exporting.told));
    if (exporting.dir >= 0)
        close(exporting.dir);
    mpz_clear(exporting.stage1.y);
    json_decref(exporting.told);
    return rc < 0 ? -1 : EXIT_DONE;
}
