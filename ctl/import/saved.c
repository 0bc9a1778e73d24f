#include "ctl/import/saved.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/divisor.h"
#include "protocol/proof.h"

enum { CHECKPOINT_MAX = 1 << 30 };

char *saved_read_test(struct inventory *inventory, struct file *file,
                      struct foreign_checkpoint *checkpoint)
{
    struct error err;
    size_t size = 0;
    char *bytes = inventory_read(inventory, file, CHECKPOINT_MAX, &size);
    if (bytes && foreign_read_checkpoint(bytes, size, checkpoint, &err) < 0) {
        inventory_name(inventory, file, 0, "%s", err.text);
        free(bytes);
        return NULL;
    }
    return bytes;
}

bool saved_read_tf(struct inventory *inventory, struct file *file, struct foreign_tf *state)
{
    struct error err;
    size_t size = 0;
    char *text = inventory_read(inventory, file, FOREIGN_TF_MAX, &size);
    if (!text)
        return false;
    int rc = foreign_read_tf(text, state, &err);
    free(text);
    if (rc < 0)
        inventory_name(inventory, file, 0, "%s", err.text);
    return rc == 0;
}

static void add_saved(struct session *session, struct saved_files *all, struct saved saved)
{
    struct error err;
    if (workline_check(&saved.line, &err) < 0) {
        inventory_name(&session->inventory, saved.file, 0, "%s", err.text);
        return;
    }
    evidence_mention(&session->evidence, saved.line.exponent);
    all->items = memory_grow(all->items, all->count, sizeof saved);
    all->items[all->count++] = saved;
}

static void gather_test(struct session *session, struct saved_files *all, struct file *file)
{
    struct foreign_checkpoint checkpoint;
    char *bytes = saved_read_test(&session->inventory, file, &checkpoint);
    if (!bytes)
        return;
    free(bytes);
    struct workline line = {checkpoint.type, checkpoint.exponent};
    if (checkpoint.iteration == 0)
        file_settle(file, FATE_NO_WORK);
    else
        add_saved(session, all,
                  (struct saved){file, line, checkpoint.iteration, (double)checkpoint.iteration});
}

static void gather_tf(struct session *session, struct saved_files *all, struct file *file)
{
    struct foreign_tf state;
    if (!saved_read_tf(&session->inventory, file, &state))
        return;
    struct workline line = {WORK_TF, state.exponent, .bit_lo = state.bit_lo,
                            .bit_hi = state.bit_hi};
    double share = (double)(state.last_class + 1) / fmax((double)state.classes, 1);
    struct saved saved = {file, line, .effort = share * workline_effort(&line)};
    saved.has_factor = *state.factors && factors_hold(state.factors, state.exponent);
    add_saved(session, all, saved);
}

/* Its path ends in P/proof/K. */
static void gather_residue(struct session *session, struct saved_files *all, struct file *file)
{
    const char *name = basename(file->path);
    const char *folder = name - strlen("/proof/");
    while (folder > file->path && folder[-1] != '/')
        folder--;
    struct workline line = {WORK_PRP, strtoull(folder, NULL, 10)};
    uint64_t iteration = strtoull(name, NULL, 10);
    add_saved(session, all, (struct saved){file, line, iteration, (double)iteration});
}

static int compare_saved(const void *first, const void *second)
{
    const struct saved *a = first, *b = second;
    if (a->line.exponent != b->line.exponent)
        return a->line.exponent < b->line.exponent ? -1 : 1;
    if (a->file->role != b->file->role)
        return (int)a->file->role - (int)b->file->role;
    if (a->effort != b->effort)
        return a->effort > b->effort ? -1 : 1;
    return strcmp(a->file->path, b->file->path);
}

struct saved_files saved_gather(struct session *session)
{
    const struct inventory *inventory = &session->inventory;
    struct saved_files all = {0};
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_TEST_CHECKPOINT, file));)
        gather_test(session, &all, file);
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_TF_CHECKPOINT, file));)
        gather_tf(session, &all, file);
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_PROOF_RESIDUE, file));)
        gather_residue(session, &all, file);
    if (all.count)
        qsort(all.items, all.count, sizeof *all.items, compare_saved);
    return all;
}

static size_t first_of_exponent(const struct saved_files *all, uint64_t exponent)
{
    size_t low = 0, high = all->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (all->items[middle].line.exponent < exponent)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool lies_within(const struct saved *saved, const struct workline *line)
{
    return saved->line.bit_lo >= line->bit_lo && saved->line.bit_hi <= line->bit_hi;
}

const struct saved *saved_next(const struct saved_files *all, const struct workline *line,
                               bool is_residue, const struct saved *previous)
{
    size_t i = previous ? (size_t)(previous - all->items) : first_of_exponent(all, line->exponent);
    for (; i < all->count && all->items[i].line.exponent == line->exponent; i++) {
        const struct saved *saved = &all->items[i];
        if (saved->file->fate != FATE_OPEN || saved->line.type != line->type)
            continue;
        if ((saved->file->role == ROLE_PROOF_RESIDUE) != is_residue)
            continue;
        if (!lies_within(saved, line))
            continue;
        if (!previous || saved->effort < previous->effort)
            return saved;
    }
    return NULL;
}

bool saved_is_waypoint(const struct saved *residue)
{
    uint64_t p = residue->line.exponent, k = residue->iteration;
    unsigned power = proof_possible_power(p, PROOF_MAX_POWER);
    return k > 0 && k <= p && proof_waypoint(p, power, proof_last_waypoint(p, power, k)) == k;
}

void saved_supersede(const struct saved_files *all, const struct saved *best)
{
    const struct workline *line = &best->line;
    for (size_t i = first_of_exponent(all, line->exponent); i < all->count; i++) {
        const struct saved *other = &all->items[i];
        if (other->line.exponent != line->exponent)
            break;
        if (other->line.type != line->type || other->line.bit_lo != line->bit_lo ||
            other->line.bit_hi != line->bit_hi)
            continue;
        if (other->file->role != ROLE_PROOF_RESIDUE || saved_is_waypoint(other))
            file_settle(other->file, FATE_NO_WORK);
    }
}

bool saved_has_new_factor(struct session *session, const struct saved *saved)
{
    struct foreign_tf state;
    if (saved->line.type != WORK_TF || !saved_read_tf(&session->inventory, saved->file, &state))
        return false;
    uint64_t reported = 0;
    for (char *list = state.factors; list;)
        if (evidence_has_factor(&session->evidence, state.exponent, strsep(&list, ",")))
            reported++;
    return reported < state.factor_count;
}

bool saved_factor_ends(const struct saved_files *all, const struct workline *line, bool tf_continue)
{
    bool is_factored = false;
    for (size_t i = first_of_exponent(all, line->exponent); i < all->count; i++) {
        const struct saved *saved = &all->items[i];
        if (saved->line.exponent != line->exponent)
            break;
        if (saved->has_factor && lies_within(saved, line))
            return false;
        is_factored |= saved->has_factor;
    }
    return is_factored && coverage_ends_with_factor(line, tf_continue);
}

void saved_name_residues(struct session *session, const struct saved_files *all)
{
    const struct file *named = NULL;
    for (size_t i = 0; i < all->count; i++) {
        struct file *file = all->items[i].file;
        if (file->role != ROLE_PROOF_RESIDUE || file->fate != FATE_OPEN)
            continue;
        if (!named || !files_share_folder(file, named))
            inventory_name(&session->inventory, file, 0,
                           "this residue and any like it beside it %s",
                           saved_is_waypoint(&all->items[i])
                               ? "have no checkpoint to go with them"
                               : "are for an old version of the proof, which owld cannot make");
        file_settle(file, FATE_NAMED);
        named = file;
    }
}
