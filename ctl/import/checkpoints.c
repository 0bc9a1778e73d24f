/* The saved state that other programs keep for a work line. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/store.h"
#include "ctl/import/import.h"
#include "protocol/proof.h"

enum { GENERATIONS = 2 };

struct generation {
    char *file;
    struct text path;
    struct foreign_checkpoint checkpoint;
};

/* Keeps it if it is among the furthest on. `best` runs from older to newer. */
static void rank(struct generation best[GENERATIONS], struct generation found)
{
    uint64_t iteration = found.checkpoint.iteration;
    if (iteration > best[1].checkpoint.iteration) {
        struct generation displaced = best[1];
        best[1] = found;
        found = displaced;
    } else if (iteration == best[1].checkpoint.iteration) {
        found.checkpoint.iteration = 0;
    }
    if (found.checkpoint.iteration > best[0].checkpoint.iteration) {
        free(best[0].file);
        best[0] = found;
    } else {
        free(found.file);
    }
}

static int consider(struct import *import, const struct workline *line, const char *path,
                    struct generation best[GENERATIONS], struct error *err)
{
    size_t size = 0, limit = 2 * FOREIGN_HEADER_MAX + foreign_residue_size(line->exponent);
    struct generation found = {store_read(import->dir, path, limit, &size, err),
                               text_printf("%s", path)};
    int rc = found.file ? foreign_read_checkpoint(found.file, size, &found.checkpoint, err) : -1;
    if (rc == 0 && found.checkpoint.exponent != line->exponent)
        rc = error_set(err, ERROR_DAMAGED, "it belongs to another exponent");
    if (rc == 0 && found.checkpoint.type == line->type)
        rank(best, found);
    else
        free(found.file);
    return rc == 0 ? 0 : import_forgive(import, path, err);
}

static int find_best(struct import *import, const struct workline *line,
                     struct generation best[GENERATIONS], struct error *err)
{
    static const char *const prp[] = {"*.prp", "*[0-9].owl", "*-old.owl", NULL};
    static const char *const ll[] = {"*.ll", "*.ll.owl", NULL};
    static const char *const prefixes[] = {"", "ll-"};
    int rc = 0;
    for (size_t i = 0; i < COUNT_OF(prefixes) && rc == 0; i++) {
        struct text folder = text_printf("%s%" PRIu64, prefixes[i], line->exponent);
        json_t *paths = import_find(import, folder.chars, line->type == WORK_PRP ? prp : ll, err);
        rc = paths ? 0 : -1;
        for (size_t j = 0; j < json_array_size(paths) && rc == 0; j++)
            rc = consider(import, line, json_string_value(json_array_get(paths, j)), best, err);
        json_decref(paths);
    }
    return rc;
}

static int send_checkpoint(struct import *import, const struct foreign_checkpoint *checkpoint,
                           struct error *err)
{
    if (import_send(import, checkpoint->residue, foreign_residue_size(checkpoint->exponent), err) <
        0)
        return -1;
    return import_take(import,
                       json_pack("{ss sI sI so sI}", "as", "checkpoint", "iteration",
                                 (json_int_t)checkpoint->iteration, "block",
                                 (json_int_t)checkpoint->block, "res64",
                                 json_sprintf("%016" PRIx64, checkpoint->res64), "errors",
                                 (json_int_t)checkpoint->errors),
                       err);
}

static bool is_proof_point(uint64_t exponent, uint64_t iteration)
{
    unsigned power = proof_possible_power(exponent, PROOF_MAX_POWER);
    return iteration &&
           proof_point(exponent, power, proof_last_point(exponent, power, iteration)) == iteration;
}

static int send_proof_residue(struct import *import, const char *path, uint64_t exponent,
                              uint64_t iteration, struct error *err)
{
    size_t size = 0, residue_size = foreign_residue_size(exponent);
    char *file = store_read(import->dir, path, residue_size + FOREIGN_HEADER_MAX, &size, err);
    const char *residue = file ? foreign_read_proof_residue(file, size, exponent, err) : NULL;
    int rc = residue ? import_send(import, residue, residue_size, err) : -1;
    free(file);
    if (rc < 0)
        return -1;
    return import_take(
        import, json_pack("{ss sI}", "as", "residue", "iteration", (json_int_t)iteration), err);
}

/* Returns how many it sent. */
static int send_proof_residues(struct import *import, uint64_t exponent, uint64_t last,
                               struct error *err)
{
    json_t *paths = import_find(import, text_printf("%" PRIu64 "/proof", exponent).chars,
                                (const char *const[]){"[0-9]*", NULL}, err);
    int sent = paths ? 0 : -1;
    for (size_t i = 0; i < json_array_size(paths) && sent >= 0; i++) {
        const char *path = json_string_value(json_array_get(paths, i));
        char *end = NULL;
        uint64_t iteration = strtoull(basename(path), &end, 10);
        if (*end || iteration > last || !is_proof_point(exponent, iteration))
            continue;
        if (send_proof_residue(import, path, exponent, iteration, err) == 0)
            sent++;
        else if (import_forgive(import, path, err) < 0)
            sent = -1;
    }
    json_decref(paths);
    return sent;
}

static int import_test(struct import *import, const struct workline *line, struct text *detail,
                       struct error *err)
{
    struct generation best[GENERATIONS] = {0};
    uint64_t reached = 0;
    int rc = find_best(import, line, best, err);
    for (int i = 0; i < GENERATIONS; i++) {
        if (rc == 0 && best[i].file) {
            if (send_checkpoint(import, &best[i].checkpoint, err) == 0)
                reached = best[i].checkpoint.iteration;
            else
                rc = import_forgive(import, best[i].path.chars, err);
        }
        free(best[i].file);
    }
    if (rc < 0 || !reached)
        return rc;

    *detail = text_printf("from iteration %" PRIu64, reached);
    if (line->type == WORK_LL)
        return 0;
    int residues = send_proof_residues(import, line->exponent, reached, err);
    *detail =
        text_printf("%s, with %s", detail->chars, text_count(residues, "proof residue").chars);
    return residues < 0 ? -1 : 0;
}

/* Returns 1 if the daemon took it, and 0 if it is absent or of no use. */
static int try_tf_file(struct import *import, const struct workline *line, const char *path,
                       struct text *detail, struct error *err)
{
    size_t size = 0;
    struct foreign_tf state;
    char *text = store_read(import->dir, path, FOREIGN_TF_MAX, &size, err);
    int rc = text ? foreign_read_tf(text, &state, err) : -1;
    free(text);
    if (rc == 0 && state.exponent != line->exponent)
        rc = error_set(err, ERROR_DAMAGED, "it belongs to another exponent");
    if (rc < 0)
        return err->code == ENOENT ? 0 : import_forgive(import, path, err);
    if (state.bit_lo < line->bit_lo || state.bit_hi > line->bit_hi)
        return 0; /* it is for another line with this exponent */

    json_t *fields = json_pack("{ss si si si si si ss}", "as", "classes", "bit_lo",
                               (int)state.bit_lo, "bit_hi", (int)state.bit_hi, "classes",
                               (int)state.classes, "last_class", (int)state.last_class,
                               "factor_count", (int)state.factor_count, "factors", state.factors);
    if (import_take(import, fields, err) < 0)
        return import_forgive(import, path, err);
    *detail = text_printf("after class %" PRIu64 " of %" PRIu64, state.last_class, state.classes);
    return 1;
}

static int import_tf(struct import *import, const struct workline *line, struct text *detail,
                     struct error *err)
{
    static const unsigned class_counts[] = {4620, 420};
    static const char *const suffixes[] = {"ckp", "ckp.bu"};
    int rc = 0;
    for (unsigned hi = line->bit_lo + 1; hi <= line->bit_hi; hi++)
        for (size_t i = 0; i < COUNT_OF(class_counts) && rc == 0; i++) {
            struct text path = text_printf("M%" PRIu64 "_%u-%u_%u.ckp", line->exponent,
                                           line->bit_lo, hi, class_counts[i]);
            rc = try_tf_file(import, line, path.chars, detail, err);
        }
    for (size_t i = 0; i < COUNT_OF(suffixes) && rc == 0; i++) {
        struct text path = text_printf("M%" PRIu64 ".%s", line->exponent, suffixes[i]);
        rc = try_tf_file(import, line, path.chars, detail, err);
    }
    return rc < 0 ? -1 : 0;
}

/* AutoPrimeNet stores it once it has checked it. Without it, the daemon fetches it again. */
static int import_cert_start(struct import *import, const struct workline *line,
                             struct text *detail, struct error *err)
{
    struct text path = text_printf("M%" PRIu64 ".cert", line->exponent);
    size_t size = 0;
    char *bytes =
        store_read(import->dir, path.chars, proof_residue_size(line->exponent), &size, err);
    int rc = bytes ? import_send(import, bytes, size, err) : -1;
    free(bytes);
    if (rc < 0 || import_take(import, json_pack("{ss}", "as", "cert-start"), err) < 0)
        return err->code == ENOENT ? 0 : import_forgive(import, path.chars, err);
    *detail = text_printf("with its start value");
    return 0;
}

int import_saved_state(struct import *import, const struct workline *line, struct text *detail,
                       struct error *err)
{
    *detail = (struct text){""};
    if (line->type == WORK_PRP || line->type == WORK_LL)
        return import_test(import, line, detail, err);
    if (line->type == WORK_TF)
        return import_tf(import, line, detail, err);
    return line->type == WORK_CERT ? import_cert_start(import, line, detail, err) : 0;
}
