#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/memory.h"
#include "protocol/divisor.h"
#include "protocol/foreign.h"

/* gpuowl 6 quotes its numbers. */
static uint64_t number_at(const json_t *result, const char *key)
{
    if (*field_text(result, key))
        return strtoull(field_text(result, key), NULL, 10);
    return (uint64_t)field_integer(result, key);
}

static uint64_t bound_at(const json_t *result, const char *key, const char *other_spelling)
{
    return number_at(result, json_object_get(result, key) ? key : other_spelling);
}

static void tidy_number(json_t *object, const char *key)
{
    const char *text = field_text(object, key);
    const json_t *value = json_object_get(object, key);
    double number = -1;
    if (json_is_real(value))
        number = json_real_value(value);
    else if (text_is_made_of(text, "0123456789"))
        number = strtod(text, NULL);
    if (number >= 0 && number < 0x1p53 && number == floor(number))
        json_object_set_new(object, key, json_integer((json_int_t)number));
}

void foreign_result_tidy(json_t *result)
{
    static const char *const keys[] = {
        "exponent",     "bitlo",       "bithi",      "b1",        "b2",     "B1",   "B2",
        "residue-type", "shift-count", "fft-length", "squarings", "curves", "stage"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        tidy_number(result, keys[i]);
    tidy_number(json_object_get(result, "errors"), "gerbicz");
    tidy_number(json_object_get(result, "proof"), "power");
}

uint64_t foreign_result_exponent(const json_t *result)
{
    return number_at(result, "exponent");
}

bool foreign_result_is_complete(const json_t *result)
{
    if (json_object_get(result, "rangecomplete"))
        return field_flag(result, "rangecomplete");
    return field_is(result, "status", "NF");
}

bool foreign_result_has_factor(const json_t *result)
{
    const json_t *factors = json_object_get(result, "factors");
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const char *digits = json_string_value(json_array_get(factors, i));
        if (digits && *digits && factors_hold(digits, foreign_result_exponent(result)))
            return true;
    }
    return false;
}

static int read_type(const json_t *result, enum work_type *type, struct error *err)
{
    const struct kind *kind = kind_of_result(result);
    if (!kind)
        return error_set(err, ERROR_DAMAGED, "its worktype is none that owld reports");
    *type = kind->type;
    return 0;
}

/* One that is too long is cut short, and then fails to divide. */
static void join_known_factors(const json_t *result, char list[KNOWN_FACTORS_MAX])
{
    const json_t *factors = json_object_get(result, "known-factors");
    snprintf(list, KNOWN_FACTORS_MAX, "%s", field_text(result, "known-factors"));
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const char *digits = json_string_value(json_array_get(factors, i));
        size_t used = strlen(list);
        snprintf(list + used, KNOWN_FACTORS_MAX - used, "%s%s", i ? "," : "", digits ? digits : "");
    }
}

int foreign_result_job(const json_t *result, struct workline *line, struct error *err)
{
    char known_factors[KNOWN_FACTORS_MAX];
    join_known_factors(result, known_factors);
    struct workline job = {
        .exponent = foreign_result_exponent(result),
        .factor_list = *known_factors ? known_factors : NULL,
        .bit_lo = number_at(result, "bitlo"),
        .bit_hi = number_at(result, "bithi"),
        .base = 3,
        .residue_type = number_at(result, "residue-type"),
        .squarings = 1,
        .curves = MAX(number_at(result, "curves"), 1),
    };
    if (read_type(result, &job.type, err) < 0)
        return -1;
    if (kind_of(job.type)->has_bounds) {
        job.b1 = bound_at(result, "b1", "B1");
        job.b2 = bound_at(result, "b2", "B2");
        if (job.b2 < job.b1)
            job.b2 = job.b1;
        job.b2_start = number_at(result, "b2-start");
    }
    if (strlen(field_text(result, "aid")) == ASSIGNMENT_ID_DIGITS)
        memcpy(job.assignment_id, field_text(result, "aid"), ASSIGNMENT_ID_DIGITS);
    *line = job;
    if (workline_check(line, err) == 0)
        return 0;
    err->kind = ERROR_DAMAGED;
    return -1;
}
