#include "ctl/import/work.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/memory.h"
#include "protocol/workfile.h"

struct reading {
    struct session *session;
    struct line_list *found;
    struct file *file;
    unsigned worker;
};

static void append(struct line_list *list, struct found_line item)
{
    list->items = memory_grow(list->items, list->count, sizeof item);
    list->items[list->count++] = item;
}

static void read_line(void *data, unsigned number, char *text)
{
    struct reading *reading = data;
    reading->worker = workfile_worker(text, reading->worker);
    struct found_line found = {.file = reading->file,
                               .worker = reading->worker,
                               .number = number,
                               .is_guess = reading->file->role == ROLE_OPTIONS};
    struct error err;
    int rc = workline_parse(text, &found.line, &err);
    if (rc < 0)
        inventory_name(&reading->session->inventory, reading->file, number, "%s", err.text);
    if (rc <= 0)
        return;
    evidence_mention(&reading->session->evidence, found.line.exponent);
    append(reading->found, found);
}

static void read_test_option(struct reading *reading, unsigned number, const char *keyword,
                             const char *exponent)
{
    char *line = memory_printf("%s=N/A,%s", keyword, exponent);
    read_line(reading, number, line);
    free(line);
}

static void read_option(struct reading *reading, unsigned number, const char *name,
                        const char *value)
{
    const char *path = reading->file->path;
    if (strcasecmp(name, "-prp") == 0)
        read_test_option(reading, number, "PRP", value);
    else if (strcasecmp(name, "-ll") == 0)
        read_test_option(reading, number, "Test", value);
    else if (strcasecmp(name, "-pool") == 0)
        log_info("%s: there may be more work and proofs in the pool, %s", path, value);
    else if (strcasecmp(name, "-tmpDir") == 0)
        log_info("%s: proof residues in %s are taken only if each P/proof is linked in here", path,
                 value);
}

static void read_options(void *data, unsigned number, char *text)
{
    char *rest = NULL;
    const char *previous = "";
    text[strcspn(text, "#")] = '\0';
    for (char *word = strtok_r(text, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest)) {
        read_option(data, number, previous, word);
        previous = word;
    }
}

struct work work_read(struct session *session, const struct parcels *parcels)
{
    struct inventory *inventory = &session->inventory;
    struct work work = {.open_ids = json_object(), .refused_ids = json_object()};
    struct reading reading = {session, &work.found};
    while ((reading.file = inventory_next(inventory, ROLE_WORK_FILE, reading.file))) {
        inventory_read_lines(inventory, reading.file, WORKFILE_MAX, read_line, &reading);
        reading.worker = 0;
    }
    while ((reading.file = inventory_next(inventory, ROLE_OPTIONS, reading.file)))
        inventory_read_lines(inventory, reading.file, WORKFILE_MAX, read_options, &reading);
    for (size_t i = 0; i < parcels->count; i++) {
        const struct parcel *parcel = &parcels->items[i];
        append(&work.found, (struct found_line){parcel->line, parcel->label, .parcel = parcel});
    }
    return work;
}

static void tell(const struct found_line *found, const char *news)
{
    log_info("%s: %s %s", found->file->path, workline_describe(&found->line).chars, news);
}

static bool is_factored(const struct session *session, const struct saved_files *saved,
                        const struct workline *line)
{
    return evidence_factor_ends(&session->evidence, line, session->tf_continue) ||
           saved_factor_ends(saved, line, session->tf_continue);
}

static void plan_line(struct session *session, struct work *work, const struct saved_files *saved,
                      const struct found_line *found)
{
    if (is_factored(session, saved, &found->line)) {
        tell(found, "is not needed, as a factor is known");
        return;
    }
    struct remainder remainder = evidence_subtract(&session->evidence, &found->line);
    if (remainder.covered == COVERS_PART && found->parcel) /* its files fit only the whole line */
        remainder = remainder_of(&found->line);
    if (remainder.covered == COVERS_ALL)
        tell(found, "has a result already");
    else if (remainder.covered == COVERS_PART && workline_is_test(&found->line))
        tell(found, "has had its P-1, which is not repeated");
    else if (remainder.covered == COVERS_PART)
        tell(found, "has results for some levels, which are not repeated");

    struct workline lines[REMAINDER_LINES_MAX];
    size_t count = remainder_lines(&remainder, lines);
    for (size_t i = 0; i < count; i++) {
        struct found_line part = *found;
        part.line = lines[i];
        append(&work->left, part);
        if (lines[i].assignment_id[0])
            json_object_set_new(work->open_ids, lines[i].assignment_id, json_true());
    }
}

void work_plan(struct session *session, struct work *work, const struct saved_files *saved)
{
    for (size_t i = 0; i < work->found.count; i++)
        plan_line(session, work, saved, &work->found.items[i]);
}

/* Whether the results leave no use for a checkpoint. Its test may have been of a cofactor. */
static bool is_outdated(struct session *session, const struct saved_files *all,
                        const struct saved *saved)
{
    const struct evidence *evidence = &session->evidence;
    if (evidence_subtract(evidence, &saved->line).covered == COVERS_ALL)
        return true;
    if (evidence_verdict(evidence, &saved->line))
        return true;
    return is_factored(session, all, &saved->line) && !saved_has_new_factor(session, saved);
}

static bool is_of_new_prime(const struct evidence *evidence, const struct saved *saved)
{
    const json_t *verdict = evidence_verdict(evidence, &saved->line);
    return field_is(verdict, "status", "P") && !json_object_get(verdict, "known-factors") &&
           !field_is(json_object_get(verdict, "program"), "name", "owld");
}

static int send_without_line(struct session *session, const struct saved_files *all,
                             const struct saved *saved, struct error *err)
{
    bool is_residue = saved->file->role == ROLE_PROOF_RESIDUE;
    if (!is_residue && is_of_new_prime(&session->evidence, saved)) {
        inventory_name(&session->inventory, saved->file, 0,
                       "it is of a prime, whose files GIMPS will want in order to verify it");
    } else if (is_outdated(session, all, saved)) {
        file_settle(saved->file, FATE_NO_WORK);
    } else if (!is_residue) {
        const struct found_line guess = {saved->line, saved->file, .is_guess = true};
        if (jobs_add(session, all, &guess, err) < 0)
            return session_forgive(session, saved->file, 0, err);
        saved->file->why = "a job in the queue has its work, and cannot go on from it";
    }
    return 0;
}

/* A line that became no job may have been all that its assignment had. */
static int settle_assignment(struct session *session, const struct work *work,
                             const struct found_line *found, struct error *err)
{
    const struct workline *line = &found->line;
    if (!line->assignment_id[0] || field_flag(work->refused_ids, line->assignment_id))
        return 0;
    bool is_open = field_flag(work->open_ids, line->assignment_id);
    if (!is_open && evidence_has_assignment(&session->evidence, line))
        return 0; /* that result closes it */
    json_t *reply = step_ask(&session->steps, "assignment", line, json_object(), err);
    if (!reply)
        return session_forgive(session, found->file, found->number, err);
    if (field_flag(reply, "given_back"))
        tell(found, "leaves its assignment without work, which goes back to PrimeNet");
    json_decref(reply);
    return 0;
}

static int send_line(struct session *session, const struct work *work,
                     const struct saved_files *saved, const struct found_line *found,
                     struct error *err)
{
    if (jobs_add(session, saved, found, err) == 0)
        return 0;
    json_object_set_new(work->refused_ids, found->line.assignment_id, json_true());
    return session_forgive(session, found->file, found->number, err);
}

int work_send(struct session *session, const struct work *work, const struct saved_files *saved,
              struct error *err)
{
    for (size_t i = 0; i < work->left.count; i++)
        if (send_line(session, work, saved, &work->left.items[i], err) < 0)
            return -1;
    for (size_t i = 0; i < saved->count; i++)
        if (saved->items[i].file->fate == FATE_OPEN &&
            send_without_line(session, saved, &saved->items[i], err) < 0)
            return -1;
    saved_name_residues(session, saved);

    for (size_t i = 0; i < work->found.count; i++) {
        if (settle_assignment(session, work, &work->found.items[i], err) < 0)
            return -1;
        file_settle(work->found.items[i].file, FATE_TAKEN);
    }
    return 0;
}

void work_free(struct work *work)
{
    free(work->found.items);
    free(work->left.items);
    json_decref(work->open_ids);
    json_decref(work->refused_ids);
}
