/* owlctl import: takes over another program's folder, and accounts for every file in it. */
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "ctl/import/reports.h"
#include "ctl/import/settings.h"
#include "ctl/import/stage1.h"
#include "ctl/import/work.h"

/* What the files hold. */
struct contents {
    struct results results;
    struct proofs proofs;
    struct parcels parcels;
    struct work work;
    struct saved_files saved;
};

static int send_contents(struct session *session, struct contents *contents, struct error *err)
{
    if (evidence_fetch(&session->evidence, &session->steps.call->client, err) < 0)
        return -1;
    if (stage1_send_all(session, err) < 0)
        return -1;
    results_name_prose(session, &contents->results);
    work_plan(session, &contents->work, &contents->saved);
    const json_t *open_ids = contents->work.open_ids;
    if (reports_send(session, &contents->results, &contents->proofs, open_ids, err) < 0)
        return -1;
    if (work_send(session, &contents->work, &contents->saved, err) < 0)
        return -1;
    parcels_settle(session, &contents->parcels);
    return 0;
}

/* Files of these roles have been read whole, or can be fetched again. */
static void settle_rest(struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++) {
        enum role role = inventory->files[i].role;
        if (role == ROLE_WORK_FILE || role == ROLE_OPTIONS || role == ROLE_CERT_START)
            file_settle(&inventory->files[i], FATE_NO_WORK);
    }
}

static int take_folder(struct session *session, enum identity_choice identity, struct error *err)
{
    json_t *reply = step_ask(&session->steps, "open", NULL, json_object(), err);
    if (!reply)
        return -1;
    session->tf_continue = field_flag(reply, "tf_continue");
    session->receipts = json_incref(json_object_get(reply, "receipts"));
    json_decref(reply);

    settings_assign_roles(&session->inventory);
    struct contents contents;
    contents.results = results_read(session);
    contents.proofs = proofs_read(session);
    contents.parcels = parcels_read(session);
    contents.work = work_read(session, &contents.parcels);
    contents.saved = saved_gather(session);

    /* The identity comes first, so that the results go out under it. */
    int rc = settings_take(session, identity, err);
    if (rc == 0)
        rc = send_contents(session, &contents, err);
    if (rc == 0)
        rc = step_tell(&session->steps, "close", NULL, json_object(), err);

    results_free(&contents.results);
    free(contents.proofs.files);
    parcels_free(&contents.parcels);
    work_free(&contents.work);
    free(contents.saved.items);
    return rc;
}

static bool is_work_folder(const struct inventory *inventory)
{
    for (size_t i = 0; i < inventory->count; i++)
        if (inventory->files[i].role != ROLE_NO_WORK || inventory->files[i].fate == FATE_NAMED)
            return true;
    return false;
}

static void print_json(const struct session *session)
{
    static const char *const fates[] = {
        [FATE_NO_WORK] = "no-work", [FATE_TAKEN] = "taken", [FATE_NAMED] = "named"};
    const struct inventory *inventory = &session->inventory;
    json_t *files = json_array();
    for (size_t i = 0; i < inventory->count; i++)
        json_array_append_new(files,
                              json_pack("{so ss}", "path", control_text(inventory->files[i].path),
                                        "fate", fates[inventory->files[i].fate]));
    control_print(json_pack("{sb sO sO sO so}", "ok", 1, "jobs", session->steps.added, "stage1",
                            session->new_stages, "problems", inventory->problems, "files", files));
}

static int conclude(struct session *session, const char *folder)
{
    settle_rest(&session->inventory);
    inventory_close(&session->inventory);
    size_t problems = json_array_size(session->inventory.problems);
    if (session->steps.call->json)
        print_json(session);
    else if (!json_array_size(session->steps.added) && !json_array_size(session->new_stages))
        log_info("There was nothing new to take over.");
    if (problems) {
        log_warning("Keep %s: it has %s, named above.", folder,
                    text_count((long long)problems, "problem").chars);
        return EXIT_USAGE;
    }
    log_info("owld has all the work in %s, which is safe to delete.", folder);
    return EXIT_DONE;
}

static enum identity_choice read_choice(const char *argument)
{
    if (!argument)
        return IDENTITY_UNDECIDED;
    if (strcmp(argument, "keep") == 0)
        return IDENTITY_KEEP;
    if (strcmp(argument, "drop") != 0)
        options_fail("--identity takes keep or drop");
    return IDENTITY_DROP;
}

static int import_folder(struct session *session, const char *folder, enum identity_choice identity,
                         struct error *err)
{
    if (inventory_list(&session->inventory, folder, err) < 0)
        return -1;
    if (!is_work_folder(&session->inventory))
        return error_set(err, ERROR_INPUT, "%s holds no worktodo file and no results", folder);
    if (take_folder(session, identity, err) < 0)
        return -1;
    return conclude(session, folder);
}

int ctl_import(struct invocation *call, struct error *err)
{
    enum identity_choice identity = read_choice(ctl_argument(call, "identity"));
    struct session session = {.evidence = evidence_new(),
                              .steps = {call, .added = json_array()},
                              .new_stages = json_array()};
    int status = import_folder(&session, call->operands[0], identity, err);
    inventory_free(&session.inventory);
    evidence_free(&session.evidence);
    json_decref(session.steps.added);
    json_decref(session.new_stages);
    json_decref(session.receipts);
    return status;
}
