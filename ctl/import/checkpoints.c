#include "ctl/import/checkpoints.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "protocol/proof.h"

enum { GENERATIONS = 2 };

struct head_start checkpoints_offer(const struct saved_files *all, const struct workline *line)
{
    const struct saved *best = saved_next(all, line, false, NULL);
    if (!best)
        return (struct head_start){0};
    struct head_start start = {best->effort};
    for (const struct saved *residue = NULL; (residue = saved_next(all, line, true, residue));)
        if (residue->iteration <= best->iteration && saved_is_waypoint(residue))
            start.residues++;
    return start;
}

/* Sends the bytes and the step that takes them. Returns 1 if the daemon did, and 0 if not. */
static int hand_over(struct session *session, struct file *file, const char *bytes, size_t size,
                     json_t *fields, struct error *err)
{
    if (step_send(&session->steps, bytes, size, err) < 0) {
        json_decref(fields);
        return session_forgive(session, file, 0, err);
    }
    if (step_take(&session->steps, fields, err) < 0)
        return session_forgive(session, file, 0, err);
    file_settle(file, FATE_TAKEN);
    return 1;
}

static int send_checkpoint(struct session *session, struct file *file, struct error *err)
{
    struct foreign_checkpoint checkpoint;
    char *bytes = saved_read_test(&session->inventory, file, &checkpoint);
    if (!bytes)
        return 0;
    json_t *fields = json_pack(
        "{ss sI sI so sI}", "as", "checkpoint", "iteration", (json_int_t)checkpoint.iteration,
        "block", (json_int_t)checkpoint.block, "res64",
        json_sprintf("%016" PRIx64, checkpoint.res64), "errors", (json_int_t)checkpoint.errors);
    int rc = hand_over(session, file, checkpoint.residue, foreign_residue_size(checkpoint.exponent),
                       fields, err);
    free(bytes);
    return rc;
}

static int send_residue(struct session *session, const struct saved *saved, struct error *err)
{
    size_t size = 0, residue_size = foreign_residue_size(saved->line.exponent);
    char *bytes =
        inventory_read(&session->inventory, saved->file, residue_size + FOREIGN_HEADER_MAX, &size);
    if (!bytes)
        return 0;
    int rc = 0;
    const char *residue = foreign_read_proof_residue(bytes, size, saved->line.exponent, err);
    if (residue)
        rc = hand_over(
            session, saved->file, residue, residue_size,
            json_pack("{ss sI}", "as", "residue", "iteration", (json_int_t)saved->iteration), err);
    else
        inventory_name(&session->inventory, saved->file, 0, "%s", err->text);
    free(bytes);
    return rc;
}

/* Returns how many the daemon took. */
static int send_residues(struct session *session, const struct saved_files *all,
                         const struct saved *best, struct error *err)
{
    int taken = 0;
    for (const struct saved *each = NULL; (each = saved_next(all, &best->line, true, each));) {
        if (each->iteration > best->iteration || !saved_is_waypoint(each))
            continue;
        int rc = send_residue(session, each, err);
        if (rc < 0)
            return -1;
        taken += rc;
    }
    return taken;
}

static int send_test(struct session *session, const struct saved_files *all,
                     const struct workline *line, struct head_start *start, struct error *err)
{
    const struct saved *newest = saved_next(all, line, false, NULL);
    const struct saved *generations[GENERATIONS] = {saved_next(all, line, false, newest), newest};
    const struct saved *best = NULL;
    for (int i = 0; i < GENERATIONS; i++) {
        if (!generations[i])
            continue;
        int rc = send_checkpoint(session, generations[i]->file, err);
        if (rc < 0)
            return -1;
        if (rc > 0)
            best = generations[i];
    }
    if (!best) {
        *start = (struct head_start){0};
        return 0;
    }
    int residues = send_residues(session, all, best, err);
    if (residues < 0)
        return -1;
    saved_supersede(all, best);
    start->effort = best->effort;
    start->detail = text_printf("from iteration %" PRIu64, best->iteration);
    if (line->type == WORK_PRP)
        start->detail = text_printf("%s, with %s", start->detail.chars,
                                    text_count(residues, "proof residue").chars);
    return 0;
}

static int send_tf(struct session *session, const struct saved_files *all,
                   const struct workline *line, struct head_start *start, struct error *err)
{
    *start = (struct head_start){0};
    for (const struct saved *saved = NULL; (saved = saved_next(all, line, false, saved));) {
        struct foreign_tf state;
        if (!saved_read_tf(&session->inventory, saved->file, &state))
            continue;
        json_t *fields = json_pack(
            "{ss si si si si si ss}", "as", "classes", "bit_lo", (int)state.bit_lo, "bit_hi",
            (int)state.bit_hi, "classes", (int)state.classes, "last_class", (int)state.last_class,
            "factor_count", (int)state.factor_count, "factors", state.factors);
        int rc = hand_over(session, saved->file, NULL, 0, fields, err);
        if (rc < 0)
            return -1;
        if (rc == 0)
            continue;
        saved_supersede(all, saved);
        start->effort = saved->effort;
        start->detail =
            text_printf("after class %" PRIu64 " of %" PRIu64, state.last_class, state.classes);
        break;
    }
    return 0;
}

int checkpoints_send(struct session *session, const struct saved_files *all,
                     const struct workline *line, struct head_start *start, struct error *err)
{
    if (line->type == WORK_TF)
        return send_tf(session, all, line, start, err);
    return send_test(session, all, line, start, err);
}

/* AutoPrimeNet stores it once it has checked it. Without it, the daemon fetches it again. */
int checkpoints_send_cert_start(struct session *session, const struct workline *line,
                                const struct file *beside, struct head_start *start,
                                struct error *err)
{
    struct inventory *inventory = &session->inventory;
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_CERT_START, file));) {
        uint64_t exponent = strtoull(basename(file->path) + 1, NULL, 10);
        if (exponent != line->exponent || file->fate != FATE_OPEN ||
            !files_share_folder(file, beside))
            continue;
        size_t size = 0;
        char *bytes = inventory_read(inventory, file, proof_residue_size(exponent), &size);
        if (!bytes)
            continue;
        int rc = hand_over(session, file, bytes, size, json_pack("{ss}", "as", "cert-start"), err);
        free(bytes);
        if (rc > 0)
            start->detail = text_printf("with its start value");
        return rc < 0 ? -1 : 0;
    }
    return 0;
}
