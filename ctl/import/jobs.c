#include "ctl/import/jobs.h"

#include "base/log.h"
#include "ctl/import/checkpoints.h"

static json_t *fields_of(const struct head_start *start)
{
    return json_pack("{sf si sb}", "effort", start->effort, "residues", (int)start->residues,
                     "wait", true);
}

static int add_new(struct session *session, const struct saved_files *saved,
                   const struct workline *line, const struct file *source, struct error *err)
{
    if (step_begin(&session->steps, line, json_object(), err) < 0)
        return -1;
    struct head_start start = checkpoints_offer(saved, line);
    if (checkpoints_send(session, saved, line, &start, err) < 0)
        return -1;
    if (line->type == WORK_CERT &&
        checkpoints_send_cert_start(session, line, source, &start, err) < 0)
        return -1;
    return step_end(&session->steps, fields_of(&start), start.detail.chars, err);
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

int jobs_add(struct session *session, const struct saved_files *saved, const struct workline *line,
             const struct file *source, bool is_guess, struct error *err)
{
    json_t *reply =
        step_ask(&session->steps, "check", line, json_pack("{sb}", "guess", is_guess), err);
    if (!reply)
        return -1;
    const json_t *left = json_object_get(reply, "lines");
    if (field_flag(reply, "covered"))
        log_info("%s: %s is %sin the queue already", source->path, workline_describe(line).chars,
                 json_array_size(left) ? "partly " : "");

    int rc = 0;
    if (field_integer(reply, "same"))
        rc = improve_queued(session, saved, line, field_integer(reply, "same"), err);
    for (size_t i = 0; i < json_array_size(left) && rc == 0; i++) {
        struct workline part;
        if (workline_parse(json_string_value(json_array_get(left, i)), &part, err) < 0)
            rc = -1;
        else
            rc = add_new(session, saved, &part, source, err);
    }
    json_decref(reply);
    return rc;
}
