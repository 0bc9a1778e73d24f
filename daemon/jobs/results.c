#include "daemon/jobs/results.h"

#include "base/field.h"
#include "base/memory.h"

static void append(json_t **lines, json_t *line)
{
    if (!*lines)
        *lines = json_array();
    json_array_append_new(*lines, line);
}

static void append_from(json_t **lines, const json_t *more, size_t first)
{
    for (size_t i = first; i < json_array_size(more); i++)
        append(lines, json_incref(json_array_get(more, i)));
}

/* The result with only the factors that are new, or NULL if none is. */
static json_t *with_new_factors(const struct findings *findings, const json_t *result)
{
    const json_t *factors = json_object_get(result, "factors");
    json_t *new_factors = NULL;
    for (size_t i = 0; i < json_array_size(factors); i++) {
        json_t *factor = json_array_get(factors, i);
        if (!findings_hold_factor(findings, json_string_value(factor)))
            append(&new_factors, json_copy(factor));
    }
    if (!new_factors)
        return NULL;
    json_t *news = json_deep_copy(result);
    json_object_set_new(news, "factors", new_factors);
    return news;
}

/* A factor or a verdict is news once, as soon as it is known. Anything else is when it is final. */
static json_t *news_in(const struct findings *findings, const json_t *result, bool is_final)
{
    if (json_object_get(result, "factors"))
        return with_new_factors(findings, result);
    bool is_news = is_final;
    if (kind_of_result(result)->outcome == OUTCOME_VERDICT)
        is_news = !findings_hold_verdict(findings);
    return is_news ? json_deep_copy(result) : NULL;
}

bool job_take_finding(struct job *job, json_t *result, bool is_final)
{
    struct findings *findings = &job->findings;
    if (!findings->final)
        findings->final = json_array();
    if (!findings->provisional)
        findings->provisional = json_array();

    json_t *news = news_in(findings, result, is_final);
    bool has_changed = findings_merge(findings, result, is_final);
    if (has_changed && news)
        append(&job->news, news);
    else
        json_decref(news);
    return has_changed;
}

json_t *job_result_line(const struct config *config, const struct workline *line,
                        const struct result *result)
{
    struct result news = *result;
    if (kind_of(result->type)->is_random)
        result_drop_known_factors(&news, line);
    return result_to_json(&news, line, config->user, config->computer, time(NULL));
}

struct job *job_forward_findings(struct job *job)
{
    size_t finals = json_array_size(job->findings.final);
    if (job->forwarded == finals)
        return NULL;
    struct job *forerunner = job_new(&job->line);
    append_from(&forerunner->results, job->findings.final, job->forwarded);
    forerunner->origin = job->id;
    forerunner->gpu = job->gpu;
    forerunner->is_local = job->is_local;
    if (job->cost.card)
        forerunner->cost.card = memory_printf("%s", job->cost.card);
    if (field_flag(job->notes, "approved"))
        job_approve(forerunner);
    forerunner->tray = TRAY_FINISHED;
    forerunner->finished = time(NULL);
    job->forwarded = finals;
    return forerunner;
}

static const json_t *last_of(const json_t *lines)
{
    return json_array_get(lines, json_array_size(lines) - 1);
}

/* A verdict comes last, as the last line closes the assignment and names the proof. */
void job_conclude(struct job *job)
{
    struct findings *findings = &job->findings;
    bool has_provisional_verdict =
        findings_hold_verdict(&(struct findings){.provisional = findings->provisional});
    if (has_provisional_verdict) {
        append_from(&job->results, findings->final, job->forwarded);
        append_from(&job->results, findings->provisional, 0);
    } else {
        append_from(&job->results, findings->provisional, 0);
        append_from(&job->results, findings->final, job->forwarded);
    }

    job->has_proof = json_object_get(last_of(job->results), "proof") != NULL;
    job->finished = time(NULL);
    json_decref(findings->final);
    json_decref(findings->provisional);
    *findings = (struct findings){0};
    job->forwarded = 0;
}

bool job_has_verdict(const struct job *job)
{
    return findings_hold_verdict(&job->findings);
}

const json_t *job_prime_among(const struct job *job, const json_t *lines)
{
    if (*workline_known_factors(&job->line))
        return NULL;
    for (size_t i = 0; i < json_array_size(lines); i++)
        if (field_is(json_array_get(lines, i), "status", "P"))
            return json_array_get(lines, i);
    return NULL;
}

bool job_found_prime(const struct job *job)
{
    return job_prime_among(job, job->results) != NULL;
}

bool job_keeps_files(const struct job *job)
{
    return job->has_proof || job_found_prime(job);
}

bool job_spares_server(const struct job *job, const json_t *result)
{
    bool was_fetched = job->gpu != ANY_GPU;
    return result_is_trivial(result) && (result_is_discovery(result) || !was_fetched);
}

bool job_is_offline(const struct job *job)
{
    if (job->is_local)
        return true;
    if (job_is_assigned(job) || job->accepted)
        return false;
    if (field_flag(job->notes, "imported") || field_flag(job->notes, "approved"))
        return false;
    const json_t *last = last_of(job->results);
    return field_is(json_object_get(last, "program"), "name", "owld") && !*field_text(last, "user");
}

void job_approve(struct job *job)
{
    if (!job->notes)
        job->notes = json_object();
    json_object_set_new(job->notes, "approved", json_true());
}
