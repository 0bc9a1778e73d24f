/* Every program prints a line with the exponent, the iteration and 16 hex digits, in some order. */
#include "ctl/compare.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/field.h"
#include "base/options.h"
#include "base/text.h"
#include "ctl/input.h"
#include "protocol/control.h"

enum { RES64_DIGITS = 16, LOG_MAX = 256 << 20 };

#define GAPS " \t,;:=()[]|/#"

struct sighting {
    bool has_exponent, has_failed, is_of_pm1;
    long long iteration;
    struct text res64;
};

static bool is_exponent(const char *word, long long exponent)
{
    word += *word == 'M';
    return strcmp(word, text_printf("%lld", exponent).chars) == 0;
}

static void read_res64(const char *word, struct text *res64)
{
    if (text_starts_with(word, "0x"))
        word += 2;
    if (*res64->chars || strspn(word, "0123456789abcdefABCDEF") != RES64_DIGITS)
        return;
    for (size_t i = 0; i < RES64_DIGITS; i++)
        res64->chars[i] = (char)tolower(word[i]);
}

/* Stage 1 of P-1 has iterations and residues too. */
static bool names_stage1(const char *word)
{
    return strcmp(word, "S1") == 0 || strcmp(word, "P1") == 0;
}

/* The iteration is the last number after a word such as "Iter", or after "RESIDUE at"; or else the
 * first after the exponent. */
static struct sighting read_line(char *line, long long exponent)
{
    struct sighting seen = {0};
    bool is_named = false;
    char *rest = NULL;
    for (char *word = strtok_r(line, GAPS, &rest); word; word = strtok_r(NULL, GAPS, &rest)) {
        size_t digits = strspn(word, "0123456789");
        bool is_count = digits > 0 && digits < RES64_DIGITS && strcspn(word + digits, ".") == 0 &&
                        strlen(word) <= digits + 1;
        if (is_exponent(word, exponent))
            seen.has_exponent = true;
        else if (is_count && (is_named || (seen.has_exponent && !seen.iteration)))
            seen.iteration = strtoll(word, NULL, 10);
        read_res64(word, &seen.res64);
        seen.has_failed |= strcmp(word, "EE") == 0; /* gpuowl's mark of a check that failed */
        seen.is_of_pm1 |= !*seen.res64.chars && names_stage1(word);
        is_named = text_starts_with(word, "iter") || (*seen.res64.chars && strcmp(word, "at") == 0);
    }
    return seen;
}

/* Each residue under its iteration, where the last counts, and also under itself. */
static json_t *read_log(const char *path, long long exponent, struct error *err)
{
    struct lines lines;
    char *text = input_read(path, LOG_MAX, &lines, err);
    if (!text)
        return NULL;
    json_t *theirs = json_object();
    char *line = NULL;
    for (int rc; (rc = lines_next(&lines, &line, err)) != 0;) {
        if (rc < 0)
            continue;
        struct sighting seen = read_line(line, exponent);
        free(line);
        if (!seen.has_exponent || !seen.iteration || !*seen.res64.chars)
            continue;
        if (seen.has_failed || seen.is_of_pm1)
            continue;
        json_object_set_new(theirs, text_printf("%lld", seen.iteration).chars,
                            json_string(seen.res64.chars));
        json_object_set_new(theirs, seen.res64.chars, json_true());
    }
    free(text);
    return theirs;
}

/* Prime95 numbers the iterations of LL from 2, so a residue agrees wherever the log has it. */
static json_t *compare(const json_t *job, const json_t *theirs)
{
    const json_t *residues = json_object_get(job, "residues");
    json_t *outcome = json_pack("{sb sI}", "ok", true, "job", field_integer(job, "job"));
    for (size_t i = 0; i < json_array_size(residues); i++) {
        const json_t *residue = json_array_get(residues, i);
        json_int_t iteration = field_integer(residue, "iteration");
        const char *ours = field_text(residue, "res64");
        const char *other = field_text(theirs, text_printf("%lld", iteration).chars);
        if (field_flag(theirs, ours)) {
            json_object_set_new(outcome, "agree_until", json_integer(iteration));
        } else if (*other) {
            json_object_update_new(outcome, json_pack("{sI ss ss}", "differ_at", iteration, "ours",
                                                      ours, "theirs", other));
            break;
        }
    }
    return outcome;
}

static void print_outcome(const json_t *outcome)
{
    if (field_integer(outcome, "agree_until"))
        printf("Job %lld and the log agree up to iteration %lld.\n", field_integer(outcome, "job"),
               field_integer(outcome, "agree_until"));
    if (field_integer(outcome, "differ_at"))
        printf("They first differ at iteration %lld: job %lld has %s, and the log %s.\n",
               field_integer(outcome, "differ_at"), field_integer(outcome, "job"),
               field_text(outcome, "ours"), field_text(outcome, "theirs"));
}

static bool has_residues(const json_t *job)
{
    return json_array_size(json_object_get(job, "residues")) > 0;
}

/* That of the jobs with residues, or -1. */
static long long tested_exponent(const json_t *jobs, struct error *err)
{
    long long exponent = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const json_t *job = json_array_get(jobs, i);
        if (!has_residues(job))
            continue;
        if (exponent && exponent != field_integer(job, "exponent"))
            return error_set(err, ERROR_INPUT, "those are tests of several numbers; name one");
        exponent = field_integer(job, "exponent");
    }
    if (!exponent)
        return error_set(err, ERROR_INPUT, "that job has no residues at round iterations");
    return exponent;
}

/* A number may have had both an LL and a PRP test, and the log is of the one that agrees longer. */
static json_t *compare_closest(const json_t *jobs, const json_t *theirs)
{
    json_t *closest = NULL;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        if (!has_residues(json_array_get(jobs, i)))
            continue;
        json_t *outcome = compare(json_array_get(jobs, i), theirs);
        if (field_integer(outcome, "agree_until") < field_integer(closest, "agree_until")) {
            json_decref(outcome);
            continue;
        }
        json_decref(closest);
        closest = outcome;
    }
    return closest;
}

int compare_with_log(const json_t *jobs, const char *path, bool as_json, struct error *err)
{
    const long long exponent = tested_exponent(jobs, err);
    if (exponent < 0)
        return -1;
    json_t *theirs = read_log(path, exponent, err);
    if (!theirs)
        return -1;

    json_t *outcome = compare_closest(jobs, theirs);
    int status = field_integer(outcome, "differ_at") ? EXIT_FAILED : EXIT_DONE;
    if (status == EXIT_DONE && !field_integer(outcome, "agree_until"))
        status = error_set(err, ERROR_INPUT,
                           "%s has no residue of M%lld at an iteration that job %lld has", path,
                           exponent, field_integer(outcome, "job"));
    else if (as_json)
        control_print(json_incref(outcome));
    else
        print_outcome(outcome);
    json_decref(outcome);
    json_decref(theirs);
    return status;
}
