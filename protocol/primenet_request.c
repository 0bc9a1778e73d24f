#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/field.h"
#include "base/memory.h"
#include "protocol/primenet.h"
#include "protocol/result.h"

#define TEXT_CHARACTERS                                                                            \
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 _@+,./:()<>=!-"

enum { MODEL_MIN = 8, MODEL_MAX = 64, DAYS_OF_WORK_MAX = 180 };

/* The most characters in the parameters `f` and `m` of a report. */
enum { FACTORS_MAX = 200, RESULT_LINE_MAX = 1999 };

bool primenet_is_name(const char *text)
{
    size_t length = strspn(text, TEXT_CHARACTERS);
    return length > 0 && length <= PRIMENET_NAME_MAX && !text[length];
}

static void set_text(json_t *request, const char *name, const char *text)
{
    json_object_set_new(request, name, json_string(text));
}

static void set_number(json_t *request, const char *name, uint64_t number)
{
    json_object_set_new(request, name, json_integer((json_int_t)number));
}

static void set_unless_zero(json_t *request, const char *name, uint64_t number)
{
    if (number)
        set_number(request, name, number);
}

/* PrimeNet writes every number as A * b^n + c. */
static json_t *mersenne_fields(void)
{
    return json_pack("{si si si}", "A", 1, "b", 2, "c", -1);
}

/* Sets those of `fields` that are named in the list, which ends with NULL, and releases them. */
static void set_named(json_t *request, const char *const *names, json_t *fields)
{
    for (; *names; names++)
        if (json_object_get(fields, *names))
            json_object_set(request, *names, json_object_get(fields, *names));
    json_decref(fields);
}

void primenet_seal(json_t *transaction, const char *guid)
{
    /* Every open client sends this fixed salt and signature, and sends them last. */
    json_object_update_new(transaction,
                           json_pack("{ss ss ss ss ss}", "px", "GIMPS", "v", "0.95", "g", guid,
                                     "ss", "19191919", "sh", "ABCDABCDABCDABCDABCDABCDABCDABCD"));
}

json_t *primenet_register(const struct primenet_computer *computer)
{
    char model[MODEL_MAX + 1];
    snprintf(model, sizeof model, "%s%s", computer->model,
             strlen(computer->model) < MODEL_MIN ? " (OpenCL)" : "");
    for (char *at = model; *at; at++)
        if (!strchr(TEXT_CHARACTERS, *at))
            *at = '_';

    /* OpenCL tells nothing of caches or clocks that PrimeNet's model of a CPU could use. These
     * nominal figures bar no kind of work; the check-ins carry the true speed. */
    json_t *request = json_pack("{ss si si si si si si}", "t", "uc", "L1", 128, "L2", 4096, "hp", 1,
                                "s", 2000, "h", 24 - (int)computer->hours_off, "r", 1000);
    set_text(request, "a", "Linux64,owld,v" OWLD_VERSION);
    set_text(request, "hg", computer->hardware_hash);
    set_text(request, "wg", "");
    set_text(request, "c", model);
    set_text(request, "f", "OpenCL");
    set_number(request, "np", computer->workers);
    set_number(request, "m", computer->memory_mib);
    set_text(request, "u", computer->user);
    if (*computer->name)
        set_text(request, "cn", computer->name);
    return request;
}

json_t *primenet_set_options(unsigned workers, double days_of_work, uint64_t memory_mib)
{
    json_t *request = json_pack("{ss si}", "t", "po", "nw", workers);
    /* Rounding 3.1 up would bar the smallest exponents, which go to those who queue 3 or fewer. */
    double whole_days = fmax(floor(days_of_work), 1);
    set_number(request, "DaysOfWork", (uint64_t)fmin(whole_days, DAYS_OF_WORK_MAX));
    set_number(request, "DayMemory", memory_mib);
    set_number(request, "NightMemory", memory_mib);
    return request;
}

json_t *primenet_set_preference(unsigned worker, int preference)
{
    return json_pack("{ss si si}", "t", "po", "c", worker, "w", preference);
}

json_t *primenet_get_work(unsigned worker, const struct primenet_wish *wish)
{
    json_t *request = json_pack("{ss si}", "t", "ga", "c", worker);
    set_unless_zero(request, "min", wish->min_exponent);
    set_unless_zero(request, "max", wish->max_exponent);
    set_unless_zero(request, "ef", wish->max_bits);
    set_unless_zero(request, "cert", wish->cert_percent);
    if (wish->disk_gib > 0)
        json_object_set_new(request, "disk", json_sprintf("%f", wish->disk_gib));
    return request;
}

json_t *primenet_recover(unsigned worker, unsigned index)
{
    return json_pack("{ss si si}", "t", "ga", "c", worker, "a", index);
}

bool primenet_can_reserve(const struct workline *line)
{
    /* Only the server can choose a proof to certify. */
    return line->exponent < PRIMENET_EXPONENT_END && kind_of(line->type)->outcome != OUTCOME_HASH;
}

/* All that a reservation of any kind can say of the line. */
static json_t *line_fields(const struct workline *line)
{
    json_t *fields = mersenne_fields();
    set_number(fields, "n", line->exponent);
    set_number(fields, "sf", line->bit_hi ? line->bit_lo : (uint64_t)line->factored_bits);
    set_number(fields, "ef", line->bit_hi);
    set_number(fields, "p1", line->tests_saved <= 0);
    json_object_set_new(fields, "saved", json_sprintf("%.2f", line->tests_saved));
    set_number(fields, "B1", line->b1);
    set_unless_zero(fields, "B2", line->b2);
    set_number(fields, "CR", line->curves);
    return fields;
}

json_t *primenet_reserve(unsigned worker, const struct workline *line)
{
    const struct keyword *keyword = keyword_for_line(line);
    json_t *request = json_pack("{ss si}", "t", "ra", "w", keyword->code);
    set_named(request, keyword->assignment_fields, line_fields(line));

    /* Here alone the number's constant is C, as c is the worker. */
    if (json_object_get(request, "c"))
        json_object_set(request, "C", json_object_get(request, "c"));
    set_number(request, "c", worker);
    return request;
}

json_t *primenet_check_in(unsigned worker, const char *id, const struct primenet_progress *now)
{
    json_t *request = json_pack("{ss ss si so}", "t", "ap", "k", id, "c", worker, "p",
                                json_sprintf("%.4f", fmin(100 * now->fraction, 99.9999)));
    set_number(request, "d", (uint64_t)ceil(now->seconds_to_next_report));
    double whole_seconds = fmax(ceil(now->seconds_to_finish), 1);
    set_number(request, "e", (uint64_t)fmin(whole_seconds, INT32_MAX));
    if (*now->stage)
        json_object_set_new(request, "stage", json_sprintf("%.10s", now->stage));
    set_unless_zero(request, "fftlen", now->fft_length);
    if (now->iteration) {
        set_number(request, "iteration", now->iteration);
        set_text(request, "res64", text_printf("%016" PRIX64, now->res64).chars);
        set_text(request, "ec", text_printf("%08" PRIX32, now->error_code).chars);
    }
    return request;
}

json_t *primenet_give_back(const char *id)
{
    return json_pack("{ss ss}", "t", "au", "k", id);
}

/* Repeats a value of the result line, if it is there, as a parameter. */
static void repeat(json_t *fields, const char *name, const json_t *result, const char *key)
{
    json_t *value = json_object_get(result, key);
    if (value)
        json_object_set(fields, name, value);
}

/* As many whole factors as there is room for, or else the beginning of the first. The server reads
 * all of them from the line. */
static void repeat_factors(json_t *fields, const json_t *factors)
{
    char list[FACTORS_MAX + 1] = "";
    size_t length = 0, i;
    const json_t *factor;
    json_array_foreach (factors, i, factor) {
        const char *comma = length ? "," : "";
        if (json_is_string(factor) &&
            length + strlen(comma) + json_string_length(factor) <= FACTORS_MAX)
            length += snprintf(list + length, sizeof list - length, "%s%s", comma,
                               json_string_value(factor));
    }
    if (!length && json_is_string(json_array_get(factors, 0)))
        snprintf(list, sizeof list, "%s", json_string_value(json_array_get(factors, 0)));
    if (*list)
        set_text(fields, "f", list);
}

/* All that a report of any kind can say of the result. */
static json_t *result_fields(const json_t *result)
{
    static const struct {
        const char *name, *key;
    } repeated[] = {
        {"sf", "bitlo"},      {"B1", "B1"},          {"B1", "b1"},         {"B2", "B2"},
        {"B2", "b2"},         {"CR", "curves"},      {"stage", "stage"},   {"s3", "sha3-hash"},
        {"ec", "error-code"}, {"sc", "shift-count"}, {"B2", "average-b2"},
    };
    json_t *fields = mersenne_fields();
    set_text(fields, "ec", "00000000");
    set_number(fields, "base", 3);
    for (size_t i = 0; i < COUNT_OF(repeated); i++)
        repeat(fields, repeated[i].name, result, repeated[i].key);
    repeat_factors(fields, json_object_get(result, "factors"));
    set_unless_zero(fields, "nkf", json_array_size(json_object_get(result, "known-factors")));
    repeat(fields, "pp", json_object_get(result, "proof"), "power");
    repeat(fields, "ph", json_object_get(result, "proof"), "md5");

    if (field_flag(result, "rangecomplete"))
        repeat(fields, "ef", result, "bithi");
    if (json_object_get(json_object_get(result, "errors"), "gerbicz"))
        set_number(fields, "gbz", 1);
    if (!field_is(result, "status", "P")) {
        repeat(fields, "rd", result, "res64");
        repeat(fields, "rt", result, "residue-type");
    }
    return fields;
}

/* A line that is too long, as with many known factors, goes without its optional long residue. */
static void set_result_line(json_t *request, const json_t *result)
{
    json_t *sent = json_deep_copy(result);
    if (json_dumpb(sent, NULL, 0, JSON_COMPACT) > RESULT_LINE_MAX)
        json_object_del(sent, "res2048");
    char *text = json_dumps(sent, JSON_COMPACT);
    set_text(request, "m", text);
    free(text);
    json_decref(sent);
}

json_t *primenet_report(const json_t *result, const char *id, bool closes)
{
    json_t *request = json_pack("{ss ss si}", "t", "ar", "k", *id ? id : "0", "d", closes);
    repeat(request, "n", result, "exponent");
    repeat(request, "fftlen", result, "fft-length");
    const struct kind *kind = kind_of_result(result);
    if (kind) {
        set_number(request, "r",
                   result_is_discovery(result) ? kind->code_found : kind->code_nothing);
        set_named(request, kind->report_fields, result_fields(result));
    }
    set_result_line(request, result);
    return request;
}

static json_t *tf1g_request(const struct tf1g_worker *worker)
{
    return json_pack("{ss ss si}", "gimps_login", worker->user, "cpu", worker->guid, "worker",
                     worker->number);
}

json_t *tf1g_get_work(const struct tf1g_worker *worker, const struct primenet_wish *wish,
                      size_t count)
{
    json_t *request = tf1g_request(worker);
    set_number(request, "download_worktodo", 1);
    set_number(request, "stages", 0);
    set_number(request, "max_assignments", count);
    set_number(request, "min_exponent", MAX(wish->min_exponent, PRIMENET_EXPONENT_END));
    set_unless_zero(request, "max_exponent", wish->max_exponent);
    set_unless_zero(request, "tf_limit", wish->max_bits);
    return request;
}

json_t *tf1g_recover(const struct tf1g_worker *worker)
{
    json_t *request = tf1g_request(worker);
    set_number(request, "myassignments", 1);
    return request;
}

json_t *tf1g_release_all(const struct tf1g_worker *worker)
{
    json_t *request = tf1g_request(worker);
    set_text(request, "unreserve-all", worker->user);
    return request;
}
