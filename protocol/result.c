#include "protocol/result.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/field.h"
#include "base/memory.h"
#include "protocol/divisor.h"

#ifdef __aarch64__
#define ARCHITECTURE "ARM64"
#else
#define ARCHITECTURE "x86_64"
#endif

enum { PORT_LINUX_64 = 8, ROUND_OFFS_MAX = 63 };

static uint32_t counter(unsigned count, unsigned first_bit, unsigned bits)
{
    uint32_t most = (1U << bits) - 1;
    return MIN(count, most) << first_bit;
}

bool result_is_discovery(const json_t *result)
{
    return json_array_size(json_object_get(result, "factors")) || field_is(result, "status", "P");
}

bool result_is_trivial(const json_t *result)
{
    const struct kind *kind = kind_of_result(result);
    return kind && kind->is_trivial && kind->is_trivial(result);
}

bool result_add_factors_to(struct workline *line, const json_t *result)
{
    const json_t *factors = json_object_get(result, "factors");
    bool has_gained = false;
    for (size_t i = 0; i < json_array_size(factors); i++) {
        const char *factor = json_string_value(json_array_get(factors, i));
        if (factor && workline_add_known_factor(line, factor))
            has_gained = true;
    }
    return has_gained;
}

void result_drop_known_factors(struct result *result, const struct workline *line)
{
    if (!*result->factors)
        return;
    mpz_t known, factor;
    mpz_inits(known, factor, NULL);
    factors_product(known, workline_known_factors(line));
    char kept[RESULT_FACTORS_MAX] = "";
    for (const char *rest = result->factors; factors_next(factor, &rest);) {
        const size_t used = strlen(kept);
        if (!mpz_divisible_p(known, factor))
            gmp_snprintf(kept + used, sizeof kept - used, "%s%Zd", used ? "," : "", factor);
    }
    mpz_clears(known, factor, NULL);
    memcpy(result->factors, kept, sizeof kept);
    if (!*kept && result->average_b2)
        result->b2 = result->average_b2;
}

static unsigned unrepeated_round_offs(const struct error_counts *errors)
{
    return errors->roundoff - MIN(errors->repeated, errors->roundoff);
}

unsigned result_error_total(const struct error_counts *errors)
{
    return errors->gerbicz + errors->jacobi + unrepeated_round_offs(errors) + errors->zeroed +
           errors->corrupt_state;
}

uint32_t result_error_code(const struct error_counts *errors)
{
    /* The server takes a run for clean if the two counts of round-offs are equal, so the second
     * stops short of saturating while any did not repeat. */
    unsigned round_offs = MIN(errors->roundoff, ROUND_OFFS_MAX);
    unsigned repeated = round_offs - MIN(unrepeated_round_offs(errors), round_offs);
    return counter(errors->jacobi, 4, 4) | counter(round_offs, 8, 6) |
           counter(errors->zeroed, 14, 1) | counter(errors->corrupt_state, 15, 1) |
           counter(errors->gerbicz, 20, 4) | counter(repeated, 24, 6);
}

static uint32_t add_text(uint32_t crc, const char *text)
{
    return crc32_z(crc, (const Bytef *)text, strlen(text));
}

static uint32_t add_scalar(uint32_t crc, const json_t *value)
{
    char number[24];
    if (json_is_string(value))
        return add_text(crc, json_string_value(value));
    if (!json_is_integer(value) && !json_is_boolean(value))
        return crc;
    snprintf(number, sizeof number, "%lld", json_integer_value(value) + json_is_true(value));
    return add_text(crc, number);
}

static int compare_decimals(const void *a, const void *b)
{
    const char *x = *(const char *const *)a, *y = *(const char *const *)b;
    if (strlen(x) != strlen(y))
        return strlen(x) < strlen(y) ? -1 : 1;
    return strcmp(x, y);
}

/* In ascending order, whatever order the line has them in. */
static uint32_t add_factors(uint32_t crc, const json_t *list)
{
    const char **factors = memory_new(json_array_size(list) + 1, sizeof *factors);
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (json_is_string(json_array_get(list, i)))
            factors[count++] = json_string_value(json_array_get(list, i));
    qsort(factors, count, sizeof *factors, compare_decimals);
    for (size_t i = 0; i < count; i++)
        crc = add_text(add_text(crc, i ? "," : ""), factors[i]);
    free(factors);
    return crc;
}

uint32_t result_checksum(const json_t *result)
{
    static const struct {
        const char *parent, *key;
    } fields[] = {
        {NULL, "exponent"},      {NULL, "worktype"},     {NULL, "factors"},
        {NULL, "known-factors"}, {NULL, "bitlo"},        {NULL, "bithi"},
        {NULL, "rangecomplete"}, {NULL, "fft-length"},   {NULL, "errors"},
        {"program", "name"},     {"program", "version"}, {"program", "kernel"},
        {"program", "details"},  {"os", "os"},           {"os", "architecture"},
        {NULL, "timestamp"},
    };
    uint32_t crc = 0;
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        const json_t *parent =
            fields[i].parent ? json_object_get(result, fields[i].parent) : result;
        const json_t *value = json_object_get(parent, fields[i].key);
        if (i > 0)
            crc = add_text(crc, ";");
        if (json_is_array(value))
            crc = add_factors(crc, value);
        else
            crc = add_scalar(crc, value);
    }
    return crc;
}

static void set_number(json_t *json, const char *key, uint64_t value)
{
    json_object_set_new(json, key, json_integer((json_int_t)value));
}

static void set_count_if_any(json_t *json, const char *key, uint64_t value)
{
    if (value)
        set_number(json, key, value);
}

static void set_text_if_any(json_t *json, const char *key, const char *text)
{
    if (text && *text)
        json_object_set_new(json, key, json_string(text));
}

static void set_list_if_any(json_t *json, const char *key, const char *list)
{
    if (!*list)
        return;
    json_t *array = json_array();
    while (*list) {
        size_t length = strcspn(list, ",");
        json_array_append_new(array, json_stringn(list, length));
        list += length + (list[length] == ',');
    }
    json_object_set_new(json, key, array);
}

static void set_transform(json_t *json, const struct result *result)
{
    set_count_if_any(json, "fft-length", result->fft_length);
    json_object_set_new(json, "error-code",
                        json_sprintf("%08" PRIX32, result_error_code(&result->errors)));
    json_t *errors = json_object();
    set_number(errors, "gerbicz", result->errors.gerbicz);
    set_count_if_any(errors, "Jacobi", result->errors.jacobi);
    set_count_if_any(errors, "Roundoff", unrepeated_round_offs(&result->errors));
    json_object_set_new(json, "errors", errors);
}

static const char *status_of(const struct result *result)
{
    if (kind_of(result->type)->outcome == OUTCOME_VERDICT)
        return result->is_prime ? "P" : "C";
    if (kind_of(result->type)->outcome == OUTCOME_HASH)
        return NULL;
    return result->factors[0] ? "F" : "NF";
}

json_t *result_to_json(const struct result *result, const struct workline *line, const char *user,
                       const char *computer, time_t finished)
{
    const struct kind *kind = kind_of(result->type);
    json_t *json = json_object();
    set_text_if_any(json, "status", status_of(result));
    set_number(json, "exponent", line->exponent);
    set_text_if_any(json, "worktype", kind->worktypes[0]);
    set_list_if_any(json, "factors", result->factors);
    set_list_if_any(json, "known-factors", workline_known_factors(line));
    json_object_update_new(json, kind->write_result(result, line));
    if (kind->has_error_code)
        set_transform(json, result);

    char timestamp[32];
    struct tm utc;
    strftime(timestamp, sizeof timestamp, "%Y-%m-%d %H:%M:%S", gmtime_r(&finished, &utc));
    json_object_set_new(
        json, "program",
        json_pack("{ss ss si}", "name", "owld", "version", OWLD_VERSION, "port", PORT_LINUX_64));
    json_object_set_new(json, "os",
                        json_pack("{ss ss}", "os", "Linux", "architecture", ARCHITECTURE));
    set_text_if_any(json, "timestamp", timestamp);
    set_text_if_any(json, "user", user);
    set_text_if_any(json, "computer", computer);
    set_text_if_any(json, "aid", line->assignment_id);

    if (kind->has_checksum)
        json_object_set_new(json, "checksum",
                            json_pack("{si so}", "version", 1, "checksum",
                                      json_sprintf("%08" PRIX32, result_checksum(json))));
    return json;
}
