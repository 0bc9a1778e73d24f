#include "ctl/import/results.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "ctl/import/settings.h"
#include "protocol/foreign.h"

enum { RESULTS_FILE_MAX = 256 << 20 };

/* A fault that many lines of a file may share, and that is told once. */
struct tally {
    unsigned first_line, count;
};

struct reading {
    struct session *session;
    struct results *results;
    json_t *sent_prose; /* a set of lines */
    json_t *seen;       /* a set of results; the lists of those sent are read first */
    struct file *file;  /* the one in hand, */
    bool is_all_sent;   /* as a whole */
    struct tally damaged, not_utf8;
};

static void count_line(struct tally *tally, unsigned line)
{
    if (tally->count++ == 0)
        tally->first_line = line;
}

static void name_tally(struct inventory *inventory, struct file *file, struct tally tally,
                       const char *fault)
{
    if (tally.count == 1)
        inventory_name(inventory, file, tally.first_line, "%s", fault);
    else if (tally.count > 1)
        inventory_name(inventory, file, tally.first_line, "%s (%u lines like this)", fault,
                       tally.count);
}

static void append(struct result_list *list, struct found_result item)
{
    list->items = memory_grow(list->items, list->count, sizeof item);
    list->items[list->count++] = item;
}

static void note_result(struct reading *reading, unsigned line, json_t *result)
{
    foreign_result_tidy(result);
    if (result_set_has(reading->seen, result))
        return;
    result_set_add(reading->seen, result);
    evidence_add(&reading->session->evidence, result);
    append(&reading->results->lines,
           (struct found_result){json_incref(result), reading->file, line, reading->is_all_sent});
}

/* Prime95 puts these before a result: the time, and how ECM found the factor that follows. */
static bool is_preamble(const char *text)
{
    if (text[0] == '[' && strchr(text, ']') == strchr(text, '\0') - 1)
        return true;
    return text_starts_with(text, "ECM found a factor") || text_starts_with(text, "Sigma=");
}

static void note_prose(struct reading *reading, unsigned line, const char *text)
{
    if (reading->is_all_sent)
        json_object_set_new_nocheck(reading->sent_prose, text, json_true());
    else if (!is_preamble(text) && !field_flag(reading->sent_prose, text))
        append(&reading->results->prose,
               (struct found_result){foreign_read_prose(text), reading->file, line});
}

/* An append to a file that lacked its last newline leaves two results on one line. */
static void read_line(void *data, unsigned line, char *text)
{
    struct reading *reading = data;
    while (*text) {
        char *object = strchr(text, '{');
        if (!object) {
            note_prose(reading, line, text);
            return;
        }
        json_error_t fault;
        json_t *result = json_loads(object, JSON_DISABLE_EOF_CHECK, &fault);
        if (!result) {
            bool is_encoding = json_error_code(&fault) == json_error_invalid_utf8;
            count_line(is_encoding ? &reading->not_utf8 : &reading->damaged, line);
            return;
        }
        *object = '\0';
        if (strstr(text, "factor") || strstr(text, "prime"))
            note_prose(reading, line, text_trim(text));
        note_result(reading, line, result);
        json_decref(result);
        text = text_trim(object + fault.position);
    }
}

static void read_file(struct reading *reading, struct file *file, bool is_all_sent)
{
    struct inventory *inventory = &reading->session->inventory;
    reading->file = file;
    reading->is_all_sent = is_all_sent;
    reading->damaged = reading->not_utf8 = (struct tally){0};
    inventory_read_lines(inventory, file, RESULTS_FILE_MAX, read_line, reading);
    if (!is_all_sent)
        name_tally(inventory, file, reading->damaged, "the result is cut short or damaged");
    name_tally(inventory, file, reading->not_utf8,
               "the encoding is not UTF-8; if it is Windows-1252, convert the file with "
               "iconv -f CP1252 -t UTF-8, and import again");
    file_settle(file, is_all_sent ? FATE_NO_WORK : FATE_TAKEN);
}

/* Without the list of those sent, all the results of years would go to the server again. */
static const struct file *unread_sent_list(const struct inventory *inventory,
                                           const struct file *results)
{
    for (size_t i = 0; i < inventory->count; i++) {
        const struct file *file = &inventory->files[i];
        if (file->role == ROLE_SENT_RESULTS && file->fate == FATE_NAMED &&
            files_share_folder(file, results))
            return file;
    }
    return NULL;
}

struct results results_read(struct session *session)
{
    struct inventory *inventory = &session->inventory;
    struct results results = {0};
    struct reading reading = {session, &results, json_object(), json_object()};
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_SENT_RESULTS, file));)
        read_file(&reading, file, true);
    for (struct file *file = NULL; (file = inventory_next(inventory, ROLE_RESULTS, file));) {
        const struct file *unread = unread_sent_list(inventory, file);
        if (unread)
            inventory_name(inventory, file, 0, "none of it is sent until %s can be read",
                           unread->path);
        read_file(&reading, file, unread || settings_say_prime95_reports(inventory, file));
    }
    json_decref(reading.sent_prose);
    json_decref(reading.seen);
    return results;
}

static bool is_repeated(const struct evidence *evidence, const json_t *prose)
{
    const json_t *results = evidence_about(evidence, foreign_result_exponent(prose));
    for (size_t i = 0; i < json_array_size(results); i++)
        if (foreign_result_repeats_prose(json_array_get(results, i), prose))
            return true;
    return false;
}

#define BY_HAND "which owld does not send; if it is unsent, use PrimeNet's manual results page"

void results_name_prose(struct session *session, const struct results *results)
{
    struct inventory *inventory = &session->inventory;
    const struct found_result *end = results->prose.items + results->prose.count;
    struct tally others = {0};
    for (const struct found_result *prose = results->prose.items; prose != end; prose++) {
        uint64_t exponent = foreign_result_exponent(prose->json);
        const json_t *factor = json_array_get(json_object_get(prose->json, "factors"), 0);
        bool is_new = !is_repeated(&session->evidence, prose->json);
        if (is_new && factor)
            inventory_name(inventory, prose->file, prose->line,
                           "M%" PRIu64 " has the factor %s, in prose, " BY_HAND, exponent,
                           json_string_value(factor));
        else if (is_new && field_is(prose->json, "status", "P"))
            inventory_name(inventory, prose->file, prose->line,
                           "M%" PRIu64 " is called PRIME, in prose, " BY_HAND, exponent);
        else if (is_new)
            count_line(&others, prose->line);

        if (prose + 1 == end || prose[1].file != prose->file) {
            name_tally(inventory, prose->file, others, "this may be a result in prose, " BY_HAND);
            others = (struct tally){0};
        }
    }
    for (const struct found_result *prose = results->prose.items; prose != end; prose++)
        evidence_add(&session->evidence, prose->json);
}

static void free_list(struct result_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        json_decref(list->items[i].json);
    free(list->items);
}

void results_free(struct results *results)
{
    free_list(&results->lines);
    free_list(&results->prose);
}
