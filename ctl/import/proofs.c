#include "ctl/import/proofs.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/md5.h"
#include "protocol/proof.h"

enum { PROOF_CHUNK = 3 << 20 };

static void read_header(FILE *stream, uint64_t size, struct proof_file *proof)
{
    char start[PROOF_HEADER_MAX];
    struct proof_header header;
    size_t got = fread(start, 1, sizeof start, stream);
    int length = proof_parse_header(start, got, &header, &(struct error){0});
    if (length < 0)
        return;
    uint64_t residues = header.power + 1;
    if (size == length + residues * proof_residue_size(header.test.exponent))
        proof->test = header.test;
}

static void read_proof(struct inventory *inventory, struct file *file, struct proofs *proofs)
{
    FILE *stream = inventory_open(inventory, file);
    if (!stream)
        return;
    struct proof_file proof = {file};
    uint64_t size = 0;
    if (md5_of_stream(stream, proof.md5.chars, &size) < 0 || fseek(stream, 0, SEEK_SET) < 0) {
        inventory_name(inventory, file, 0, "%s", strerror(errno));
    } else {
        read_header(stream, size, &proof);
        proofs->files = memory_grow(proofs->files, proofs->count, sizeof proof);
        proofs->files[proofs->count++] = proof;
    }
    fclose(stream);
}

/* By its header if owld knows that, and otherwise by the first number in its name. */
static uint64_t exponent_of(const struct proof_file *proof)
{
    if (proof->test.exponent)
        return proof->test.exponent;
    const char *name = basename(proof->file->path);
    return strtoull(name + strcspn(name, "0123456789"), NULL, 10);
}

struct proofs proofs_read(struct session *session)
{
    struct inventory *inventory = &session->inventory;
    struct proofs proofs = {.receipts = session->receipts};
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_PROOF, file));)
        read_proof(inventory, file, &proofs);
    for (size_t i = 0; i < proofs.count; i++)
        evidence_mention(&session->evidence, exponent_of(&proofs.files[i]));
    return proofs;
}

static struct file *find_file(const struct proofs *proofs, const char *md5)
{
    for (size_t i = 0; i < proofs->count; i++)
        if (strcmp(proofs->files[i].md5.chars, md5) == 0)
            return proofs->files[i].file;
    return NULL;
}

enum proof_state proofs_state(const struct proofs *proofs, const char *md5)
{
    if (field_is(proofs->receipts, md5, "taken"))
        return PROOF_TAKEN;
    if (field_is(proofs->receipts, md5, "waiting") || find_file(proofs, md5))
        return PROOF_AT_HAND;
    return PROOF_MISSING;
}

static int send_file(struct session *session, struct file *file, struct error *err)
{
    FILE *stream = inventory_open(&session->inventory, file);
    if (!stream)
        return error_set(err, ERROR_INPUT, "its proof cannot be read");
    char *chunk = memory_new(PROOF_CHUNK, 1);
    int rc = 0;
    for (size_t size; rc == 0 && (size = fread(chunk, 1, PROOF_CHUNK, stream));)
        rc = step_send(&session->steps, chunk, size, err);
    if (ferror(stream))
        rc = error_set(err, ERROR_INPUT, "read %s: %s", file->path, strerror(errno));
    free(chunk);
    fclose(stream);
    return rc;
}

int proofs_send(struct session *session, struct proofs *proofs, const char *md5, struct error *err)
{
    if (field_is(proofs->receipts, md5, "waiting"))
        return step_take(&session->steps, json_pack("{ss ss}", "as", "waiting-proof", "md5", md5),
                         err);
    if (send_file(session, find_file(proofs, md5), err) < 0)
        return -1;
    return step_take(&session->steps, json_pack("{ss}", "as", "proof"), err);
}

static int leave_waiting(struct session *session, struct proofs *proofs,
                         const struct proof_file *proof, struct error *err)
{
    struct steps *steps = &session->steps;
    const char *md5 = proof->md5.chars;
    if (json_object_get(proofs->receipts, md5))
        return 0;
    if (step_begin(steps, &proof->test, json_pack("{sb}", "finished", true), err) < 0)
        return -1;
    if (send_file(session, proof->file, err) < 0)
        return -1;
    if (step_tell(steps, "proof-waits", NULL, json_pack("{ss}", "md5", md5), err) < 0)
        return -1;
    json_object_set_new(proofs->receipts, md5, json_string("waiting"));
    return 0;
}

/* Whether a result names another proof of its number. */
static bool has_rival(const struct evidence *evidence, const struct proof_file *proof)
{
    const json_t *results = evidence_about(evidence, exponent_of(proof));
    for (size_t i = 0; i < json_array_size(results); i++)
        if (*result_proof_md5(json_array_get(results, i)).chars)
            return true;
    return false;
}

static int settle(struct session *session, struct proofs *proofs, const struct proof_file *proof,
                  struct error *err)
{
    struct file *file = proof->file;
    if (proofs_state(proofs, proof->md5.chars) == PROOF_TAKEN) {
        file_settle(file, FATE_TAKEN);
    } else if (json_object_get(session->evidence.by_proof, proof->md5.chars)) {
        file->why = "its result could not be taken";
    } else if (has_rival(&session->evidence, proof)) {
        file->why = "its MD5 is not the one in its result";
    } else if (!proof->test.exponent) {
        file->why = "no result names it, and it is not a whole proof that owld knows";
    } else {
        if (leave_waiting(session, proofs, proof, err) < 0)
            return session_forgive(session, file, 0, err);
        file->why = "no result names it, and the server takes none without; owld keeps a copy "
                    "until the folder with its result is imported";
    }
    return 0;
}

int proofs_settle(struct session *session, struct proofs *proofs, struct error *err)
{
    for (size_t i = 0; i < proofs->count; i++)
        if (settle(session, proofs, &proofs->files[i], err) < 0)
            return -1;
    return 0;
}
