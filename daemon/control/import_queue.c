#include "daemon/control/import_queue.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/field.h"
#include "base/memory.h"

/* The waiting job of the line's kind that does all its work. A checkpoint does not say whether its
 * test was of a cofactor or a double check, so for a guess any test will do. */
static struct job *find_twin(struct queue *queue, const struct workline *line, bool is_guess)
{
    struct job *job = queue_first_of_number(queue, line->exponent);
    for (; job; job = queue_next_of_number(job)) {
        if (!job_is_waiting(job) || job->line.type != line->type)
            continue;
        if (is_guess && workline_is_test(line))
            return job;
        if (coverage_by_line(&job->line, line) == COVERS_ALL)
            return job;
    }
    return NULL;
}

json_t *import_check_line(struct queue *queue, const struct workline *line, const json_t *fields)
{
    const struct job *twin = find_twin(queue, line, field_flag(fields, "guess"));
    if (twin)
        return json_pack("{sb sI s[]}", "covered", true, "same", (json_int_t)twin->id, "lines");

    struct remainder left = remainder_of(line);
    queue_subtract(queue, &left);
    if (left.covered == COVERS_PART && field_flag(fields, "whole"))
        left = remainder_of(line);
    struct workline lines[REMAINDER_LINES_MAX];
    size_t count = remainder_lines(&left, lines);
    json_t *texts = json_array();
    for (size_t i = 0; i < count; i++) {
        char text[WORKLINE_MAX];
        workline_format(&lines[i], text);
        json_array_append_new(texts, json_string(text));
    }
    return json_pack("{sb so}", "covered", left.covered != COVERS_NOTHING, "lines", texts);
}

void import_note_head_start(struct job *job, struct head_start start)
{
    if (start.effort == 0)
        return;
    job->has_earlier_work = true;
    job->earlier_fraction = start.effort / workline_effort(&job->line);
    if (!job->notes)
        job->notes = json_object();
    json_object_update_new(
        job->notes, json_pack("{sf sI}", "effort", start.effort, "residues", start.residues));
}

double import_effort_reached(const struct job *job)
{
    double came_with = field_real(job->notes, "effort");
    return fmax(came_with, job_fraction(job) * workline_effort(&job->line));
}

int import_is_ahead(const struct job *job, struct head_start start, struct error *err)
{
    double came_with = field_real(job->notes, "effort");
    bool adds_residues = start.residues > field_integer(job->notes, "residues");
    if (start.effort <= came_with && !adds_residues)
        return 0;

    if (!job->progress && job->tray != TRAY_QUEUED)
        return error_set(err, ERROR_INPUT,
                         "job %" PRIu64 " has begun this work, and may be further on; import again "
                         "once it runs, or remove it first",
                         job->id);
    if (start.effort >= import_effort_reached(job))
        return 1;
    if (came_with > 0 && adds_residues)
        return error_set(err, ERROR_INPUT,
                         "job %" PRIu64 " is further on, but came with fewer proof residues; to go "
                         "on from here, remove it and import again",
                         job->id);
    return 0;
}

struct job *import_make_successor(const struct job *replaced)
{
    struct job *job = job_new(&replaced->line);
    job->gpu = replaced->gpu;
    job->rank = replaced->rank;
    job->is_local = replaced->is_local;
    job->notes = json_deep_copy(replaced->notes);
    if (replaced->pin)
        job->pin = memory_printf("%s", replaced->pin);
    if (replaced->objection)
        job->objection = memory_printf("%s", replaced->objection);
    if (replaced->findings.final) {
        job->findings = (struct findings){json_deep_copy(replaced->findings.final), json_array()};
        job->forwarded = json_array_size(job->findings.final);
    }
    return job;
}

int import_take_label(struct job *job, const json_t *fields)
{
    if (json_object_get(fields, "proof_power")) {
        long long power = field_integer(fields, "proof_power");
        if (power < 0 || power > PROOF_POWER_MAX)
            return -1;
        job->proof_power = (int)power;
    }
    job->is_local |= field_flag(fields, "local");
    if (json_object_get(fields, "fraction")) /* an export's effort may only say that it has begun */
        job->earlier_fraction = field_real(fields, "fraction");
    const json_t *cost = json_object_get(fields, "cost");
    job->cost.seconds = field_real(cost, "seconds");
    job->cost.joules = field_real(cost, "joules");
    job->cost.errors = (unsigned)field_integer(cost, "errors");
    const json_t *reported = json_object_get(fields, "reported");
    for (size_t i = 0; i < json_array_size(reported); i++) {
        const json_t *result = json_array_get(reported, i);
        if (!kind_of_result(result))
            return -1;
        job_take_finding(job, json_deep_copy(result), true);
    }
    job->forwarded = json_array_size(job->findings.final);
    json_array_clear(job->news);
    return 0;
}

void import_release_job(struct queue *queue, uint64_t id)
{
    struct job *job = queue_find(queue, id);
    if (!job || !job_is_waiting(job))
        return;
    job->not_before = 0;
    queue->revision++;
    queue_tell_news(queue, job, job->findings.provisional);
}

static bool holds_assignment(struct queue *queue, const struct workline *line)
{
    const struct job *job = queue_first_of_number(queue, line->exponent);
    for (; job; job = queue_next_of_number(job))
        if (!job->results && strcasecmp(job->line.assignment_id, line->assignment_id) == 0)
            return true;
    return false;
}

void import_settle_assignment(struct queue *queue, const struct workline *line,
                              struct request *request)
{
    if (holds_assignment(queue, line)) {
        request_reply(request, NULL);
        return;
    }
    struct job *twin = find_twin(queue, line, false);
    if (twin && !twin->line.assignment_id[0] && !twin->is_local) {
        struct workline assigned = twin->line;
        memcpy(assigned.assignment_id, line->assignment_id, sizeof assigned.assignment_id);
        assigned.may_reserve = false;
        queue_set_line(queue, twin, &assigned, request_conclude, request);
        if (twin->objection) /* the exponent only seemed to be someone else's */
            queue_hold(queue, twin, NULL, NULL, NULL);
        return;
    }
    struct job *job = job_new(line);
    job->tray = TRAY_FINISHED;
    request->reply = json_pack("{sb}", "given_back", true);
    queue_add(queue, &job, 1, request_conclude, request);
}
