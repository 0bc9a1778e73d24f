#include "ctl/import/settings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "protocol/md5.h"

enum { SETTINGS_FILE_MAX = 1 << 20 };

struct reading {
    json_t *settings;
    bool is_in_email; /* AutoPrimeNet's section of that name has a "username" of its own */
};

static void read_setting(void *data, unsigned number, char *text)
{
    (void)number;
    struct reading *reading = data;
    if (*text == '[')
        reading->is_in_email = text_starts_with(text, "[Email]");
    char *name = text_trim(strsep(&text, "=:"));
    if (!text || reading->is_in_email)
        return;
    for (char *c = name; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    const char *value = text_trim(strsep(&text, "#;"));
    json_object_set_new(reading->settings, name, json_string_nocheck(value));
}

/* By their names in lower case. */
static json_t *read_settings(struct inventory *inventory, struct file *file)
{
    struct reading reading = {json_object()};
    if (file->fate != FATE_NAMED)
        inventory_read_lines(inventory, file, SETTINGS_FILE_MAX, read_setting, &reading);
    return reading.settings;
}

/* The last part of a path, which may be one of Windows. */
static struct text last_name(const char *path)
{
    const char *name = path;
    for (const char *c = path; *c; c++)
        if (strchr("/\\", *c) && c[1])
            name = c + 1;
    return text_printf("%.*s", (int)strcspn(name, "/\\"), name);
}

/* A proof is moved there once it has been uploaded. */
static void pass_over_archive(struct inventory *inventory, const char *folder_name)
{
    if (strcmp(folder_name, "proof") == 0)
        return;
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_PROOF, file));)
        if (file_lies_in(file, folder_name))
            file->role = ROLE_NO_WORK;
}

void settings_assign_roles(struct inventory *inventory)
{
    static const struct {
        const char *name;
        enum role role;
    } names[] = {
        {"workfile", ROLE_WORK_FILE},  {"worktodo.ini", ROLE_WORK_FILE},
        {"resultsfile", ROLE_RESULTS}, {"jsonresultsfile", ROLE_RESULTS},
        {"results.txt", ROLE_RESULTS}, {"results.json.txt", ROLE_RESULTS},
        {"logfile", ROLE_NO_WORK},
    };
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_SETTINGS, file));) {
        json_t *settings = read_settings(inventory, file);
        for (size_t i = 0; i < COUNT_OF(names); i++) {
            const char *path = field_text(settings, names[i].name);
            if (*path)
                inventory_assign(inventory, last_name(path).chars, names[i].role);
        }
        pass_over_archive(inventory, last_name(field_text(settings, "proofarchivedir")).chars);
        json_decref(settings);
    }
}

bool settings_say_prime95_reports(struct inventory *inventory, const struct file *beside)
{
    bool reports = false;
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_SETTINGS, file));) {
        if (!files_share_folder(file, beside))
            continue;
        json_t *settings = read_settings(inventory, file);
        if (field_is(settings, "useprimenet", "1"))
            reports = true;
        json_decref(settings);
    }
    return reports;
}

static void tell_preferences(const struct file *file, const json_t *settings)
{
    static const struct {
        const char *theirs, *ours;
    } names[] = {
        {"username", "user"},
        {"v5userid", "user"},
        {"computerid", "computer"},
        {"daysofwork", "days_of_work"},
        {"getminexponent", "min_exponent"},
        {"getmaxexponent", "max_exponent"},
        {"bit_max", "tf_max_bits"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *value = field_text(settings, names[i].theirs);
        if (*value)
            log_info("%s: for owld.conf: %s = %s", file->path, names[i].ours, value);
    }
    if (*field_text(settings, "workpreference"))
        log_info("%s: for owld.conf: the preference that has PrimeNet's number %s", file->path,
                 field_text(settings, "workpreference"));
}

static int adopt_identity(struct session *session, const json_t *settings, struct error *err)
{
    json_t *fields =
        json_pack("{so so}", "guid", control_text(field_text(settings, "computerguid")), "hardware",
                  control_text(field_text(settings, "hardwareguid")));
    return step_tell(&session->steps, "identity", NULL, fields, err);
}

static int settle_identity(struct session *session, struct file *file, const json_t *settings,
                           enum identity_choice choice, struct error *err)
{
    const char *guid = field_text(settings, "computerguid");
    char md5[MD5_DIGITS + 1];
    md5_of_bytes(guid, strlen(guid), md5);
    if (choice == IDENTITY_UNDECIDED && json_object_get(session->receipts, md5))
        return 0;

    tell_preferences(file, settings);
    if (choice == IDENTITY_UNDECIDED) {
        inventory_name(&session->inventory, file, 0,
                       "it holds the identity under which PrimeNet knows a computer and its "
                       "record; import again with --identity keep, or with --identity drop");
        return 0;
    }
    if (choice == IDENTITY_KEEP) {
        if (adopt_identity(session, settings, err) < 0)
            return session_forgive(session, file, 0, err);
        log_info("%s: owld goes on as this computer", file->path);
        file_settle(file, FATE_TAKEN);
    }
    return session_ask_receipt(session, md5, err);
}

int settings_take(struct session *session, enum identity_choice choice, struct error *err)
{
    struct inventory *inventory = &session->inventory;
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_SETTINGS, file));) {
        json_t *settings = read_settings(inventory, file);
        int rc = 0;
        if (*field_text(settings, "computerguid"))
            rc = settle_identity(session, file, settings, choice, err);
        json_decref(settings);
        if (rc < 0)
            return -1;
        file_settle(file, FATE_NO_WORK);

        /* owld is one computer, so the identities of any others are named. */
        if (file->fate == FATE_TAKEN)
            choice = IDENTITY_UNDECIDED;
    }
    return 0;
}
