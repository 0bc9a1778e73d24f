#include "ctl/import/evidence.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/param.h>

#include "base/field.h"
#include "protocol/foreign.h"
#include "protocol/md5.h"

static char *canonical_text(const json_t *result)
{
    return json_dumps(result, JSON_COMPACT | JSON_SORT_KEYS | JSON_REAL_PRECISION(12));
}

void result_set_add(json_t *set, const json_t *result)
{
    char *key = canonical_text(result);
    json_object_set_new(set, key, json_true());
    free(key);
}

bool result_set_has(const json_t *set, const json_t *result)
{
    char *key = canonical_text(result);
    bool has = field_flag(set, key);
    free(key);
    return has;
}

struct text result_proof_md5(const json_t *result)
{
    const char *digits = field_text(json_object_get(result, "proof"), "md5");
    struct text md5 = text_printf("%.*s", MD5_DIGITS, digits);
    for (char *c = md5.chars; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    return md5;
}

static struct text key_of(uint64_t exponent)
{
    return text_printf("%" PRIu64, exponent);
}

struct evidence evidence_new(void)
{
    return (struct evidence){json_object(), json_object(), json_object(), json_object(),
                             .lowest = UINT64_MAX};
}

void evidence_free(struct evidence *evidence)
{
    json_decref(evidence->results);
    json_decref(evidence->in_daemon);
    json_decref(evidence->by_proof);
    json_decref(evidence->queued);
}

json_t *evidence_about(const struct evidence *evidence, uint64_t exponent)
{
    return json_object_get(evidence->results, key_of(exponent).chars);
}

void evidence_mention(struct evidence *evidence, uint64_t exponent)
{
    if (exponent > 0 && exponent <= INT64_MAX) {
        evidence->lowest = MIN(evidence->lowest, exponent);
        evidence->highest = MAX(evidence->highest, exponent);
    }
    if (!evidence_about(evidence, exponent))
        json_object_set_new(evidence->results, key_of(exponent).chars, json_array());
}

void evidence_add(struct evidence *evidence, json_t *result)
{
    uint64_t exponent = foreign_result_exponent(result);
    evidence_mention(evidence, exponent);
    json_array_append(evidence_about(evidence, exponent), result);
    const struct text md5 = result_proof_md5(result);
    if (*md5.chars)
        json_object_set(evidence->by_proof, md5.chars, result);
}

static void note_job(void *data, json_t *job)
{
    struct evidence *evidence = data;
    const struct text key = key_of((uint64_t)field_integer(job, "exponent"));
    json_object_set_new(evidence->queued, key.chars, json_true());
}

static void note_result(void *data, json_t *result)
{
    struct evidence *evidence = data;
    if (!evidence_about(evidence, foreign_result_exponent(result)))
        return;
    evidence_add(evidence, result);
    result_set_add(evidence->in_daemon, result);
}

int evidence_fetch(struct evidence *evidence, struct client *client, struct error *err)
{
    json_t *request = json_pack("{ss}", "command", "queue");
    if (client_list(client, request, "jobs", note_job, evidence, err) < 0)
        return -1;
    if (!evidence->highest)
        return 0;
    const struct text span =
        text_printf("M%" PRIu64 "-%" PRIu64, evidence->lowest, evidence->highest);
    request = json_pack("{ss ss sb}", "command", "results", "job", span.chars, "skip_local", true);
    return client_list(client, request, "results", note_result, evidence, err);
}

bool evidence_is_queued(const struct evidence *evidence, uint64_t exponent)
{
    return field_flag(evidence->queued, key_of(exponent).chars);
}

bool evidence_has_factor(const struct evidence *evidence, uint64_t exponent, const char *factor)
{
    const json_t *results = evidence_about(evidence, exponent);
    for (size_t i = 0; i < json_array_size(results); i++)
        if (field_lists(json_array_get(results, i), "factors", factor))
            return true;
    return false;
}

bool evidence_factor_ends(const struct evidence *evidence, const struct workline *line,
                          bool tf_continue)
{
    const json_t *results = evidence_about(evidence, line->exponent);
    for (size_t i = 0; i < json_array_size(results); i++)
        if (coverage_result_ends(json_array_get(results, i), line, tf_continue))
            return true;
    return false;
}

/* A result does not say that it was a double check. One with no id that owld has run is most
 * likely this very line, from an earlier import. */
static void subtract_own_double_check(struct remainder *left, const json_t *result)
{
    struct workline done;
    if (!field_is(json_object_get(result, "program"), "name", "owld"))
        return;
    if (foreign_result_job(result, &done, &(struct error){0}) < 0)
        return;
    done.double_check = true;
    remainder_subtract_line(left, &done);
}

struct remainder evidence_subtract(const struct evidence *evidence, const struct workline *line)
{
    const json_t *results = evidence_about(evidence, line->exponent);
    struct remainder left = remainder_of(line);
    for (size_t i = 0; i < json_array_size(results); i++) {
        remainder_subtract_result(&left, json_array_get(results, i));
        if (line->double_check && !line->assignment_id[0])
            subtract_own_double_check(&left, json_array_get(results, i));
    }
    return left;
}

const json_t *evidence_verdict(const struct evidence *evidence, const struct workline *line)
{
    const json_t *results = evidence_about(evidence, line->exponent);
    for (size_t i = 0; i < json_array_size(results) && workline_is_test(line); i++)
        if (kind_of_result(json_array_get(results, i)) == kind_of(line->type))
            return json_array_get(results, i);
    return NULL;
}

bool evidence_has_assignment(const struct evidence *evidence, const struct workline *line)
{
    const json_t *results = evidence_about(evidence, line->exponent);
    for (size_t i = 0; i < json_array_size(results); i++)
        if (strcasecmp(field_text(json_array_get(results, i), "aid"), line->assignment_id) == 0)
            return true;
    return false;
}
