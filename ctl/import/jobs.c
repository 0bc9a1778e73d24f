#include "ctl/import/jobs.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/memory.h"
#include "ctl/import/checkpoints.h"
#include "protocol/md5.h"

static json_t *fields_of(const struct head_start *start)
{
    return json_pack("{sf si sb}", "effort", start->effort, "residues", (int)start->residues,
                     "wait", true);
}

static int add_new(struct session *session, const struct saved_files *saved,
                   const struct workline *line, const struct found_line *found, struct error *err)
{
    if (step_begin(&session->steps, line, json_object(), err) < 0)
        return -1;
    struct head_start start = checkpoints_offer(saved, line);
    if (checkpoints_send(session, saved, line, &start, err) < 0)
        return -1;
    if (line->type == WORK_CERT &&
        checkpoints_send_cert_start(session, line, found->file, &start, err) < 0)
        return -1;
    json_t *fields = fields_of(&start);
    if (found->worker)
        json_object_set_new(fields, "worker", json_integer(found->worker));
    return step_end(&session->steps, fields, start.detail.chars, err);
}

static int improve_queued(struct session *session, const struct saved_files *saved,
                          const struct workline *line, json_int_t job, struct error *err)
{
    struct head_start start = checkpoints_offer(saved, line);
    const struct saved *best = saved_next(saved, line, false, NULL);
    if (!best)
        return 0;
    json_t *fields = fields_of(&start);
    json_object_set_new(fields, "replaces", json_integer(job));
    if (step_begin(&session->steps, line, fields, err) < 0) {
        if (session_forgive(session, best->file, 0, err) < 0)
            return -1;
        saved_supersede(saved, best);
        return 0;
    }
    if (!session->steps.job) {
        saved_supersede(saved, best);
        return 0;
    }
    if (checkpoints_send(session, saved, line, &start, err) < 0)
        return -1;
    if (start.effort == 0)
        return 0;
    const struct text detail = text_printf("%s, for job %lld", start.detail.chars, job);
    return step_end(&session->steps, fields_of(&start), detail.chars, err);
}

/* `replaced` is a job that has its work already, or 0. */
static int add_parcel(struct session *session, const struct parcel *parcel, json_int_t replaced,
                      struct error *err)
{
    const struct head_start start = {field_real(parcel->fields, "effort"), parcel->residues};
    json_t *fields = fields_of(&start);
    json_object_set_new(fields, "replaces", json_integer(replaced));
    if (step_begin(&session->steps, &parcel->line, fields, err) < 0)
        return -1;
    if (!session->steps.job)
        return 0;
    if (parcel_send(session, parcel, err) < 0)
        return -1;

    fields = fields_of(&start);
    static const char *const keys[] = {"reported", "proof_power", "local", "fraction", "cost"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_object_set(fields, keys[i], json_object_get(parcel->fields, keys[i]));
    const char *detail = start.effort > 0 ? "from where it was exported" : "";
    return step_end(&session->steps, fields, detail, err);
}

/* `check` is the daemon's reply to that step. */
static int add_checked(struct session *session, const struct saved_files *saved,
                       const struct found_line *found, const json_t *check, struct error *err)
{
    const json_t *left = json_object_get(check, "lines");
    json_int_t same = field_integer(check, "same");
    if (found->parcel && (same || json_array_size(left)))
        return add_parcel(session, found->parcel, same, err);
    if (same)
        return improve_queued(session, saved, &found->line, same, err);

    for (size_t i = 0; i < json_array_size(left); i++) {
        struct workline part;
        if (workline_parse(json_string_value(json_array_get(left, i)), &part, err) < 0)
            return -1;
        if (add_new(session, saved, &part, found, err) < 0)
            return -1;
    }
    return 0;
}

static int add_unless_covered(struct session *session, const struct saved_files *saved,
                              const struct found_line *found, struct error *err)
{
    json_t *fields = json_pack("{sb sb}", "guess", found->is_guess, "whole", found->parcel != NULL);
    json_t *check = step_ask(&session->steps, "check", &found->line, fields, err);
    if (!check)
        return -1;
    if (field_flag(check, "covered"))
        log_info("%s: %s is %sin the queue already", found->file->path,
                 workline_describe(&found->line).chars,
                 json_array_size(json_object_get(check, "lines")) ? "partly " : "");
    int rc = add_checked(session, saved, found, check, err);
    json_decref(check);
    return rc;
}

/* A parcel is known by its label wherever it lies, and a line by its place in its file. */
static void identify(const struct found_line *found, char md5[MD5_DIGITS + 1])
{
    const struct stat *status = &found->file->status;
    char *text = NULL;
    if (found->parcel)
        text = json_dumps(found->parcel->fields, JSON_COMPACT | JSON_SORT_KEYS);
    else
        text = memory_printf("%llu %lld.%ld %u", (unsigned long long)status->st_ino,
                             (long long)status->st_mtim.tv_sec, status->st_mtim.tv_nsec,
                             found->number);
    md5_of_bytes(text, strlen(text), md5);
    free(text);
}

int jobs_add(struct session *session, const struct saved_files *saved,
             const struct found_line *found, struct error *err)
{
    const bool names_curve = found->line.sigma && !found->parcel;
    if (!workline_is_repeatable(&found->line) && !names_curve)
        return add_unless_covered(session, saved, found, err);

    /* No result covers such a line, so only a receipt tells that it has been imported before. */
    char md5[MD5_DIGITS + 1];
    identify(found, md5);
    if (json_object_get(session->receipts, md5)) {
        log_info("%s: %s has been imported before", found->file->path,
                 workline_describe(&found->line).chars);
        return 0;
    }
    if (add_unless_covered(session, saved, found, err) < 0)
        return -1;
    return session_ask_receipt(session, md5, err);
}
