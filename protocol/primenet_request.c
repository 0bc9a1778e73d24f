#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "protocol/primenet.h"

#define TEXT_CHARACTERS                                                                            \
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 _@+,./:()<>=!-"

enum { MODEL_MIN = 8, MODEL_MAX = 64, DAYS_OF_WORK_MAX = 180 };

const struct primenet_preference primenet_preferences[] = {
    {"first-test", WORK_PRP, 150, 150},
    {"first-test-with-pm1", WORK_PRP, 154, 150},
    {"world-record", WORK_PRP, 152, 150},
    {"100m-digits", WORK_PRP, 153, 150},
    {"double-check", WORK_PRP, 155, 151},
    {"prp-double-check", WORK_PRP, 151, 155},
    {"ll-double-check", WORK_LL, 101, 155},
    {"cofactor", WORK_PRP, 160, 160},
    {"cofactor-double-check", WORK_PRP, 161, 160},
    {"pm1", WORK_PM1, 4, 4},
    {"tf", WORK_TF, 12, 2},
    {"tf1g", WORK_TF, PREFERENCE_TF1G, PREFERENCE_TF1G},
    {"none", WORK_PRP, PREFERENCE_NONE, PREFERENCE_NONE},
    {NULL},
};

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

/* PrimeNet writes every number as A * b^n + c. The name of c depends on the transaction. */
static void set_mersenne(json_t *request, const char *constant)
{
    json_object_update_new(request, json_pack("{si si si}", "A", 1, "b", 2, constant, -1));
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
    for (char *at = model; *(at += strspn(at, TEXT_CHARACTERS));)
        *at = '_';

    /* OpenCL tells nothing of caches or clocks that PrimeNet's model of a CPU could use. These
     * nominal figures bar no kind of work; the check-ins carry the true speed. */
    json_t *request = json_pack("{ss si si si si si si}", "t", "uc", "L1", 128, "L2", 4096, "hp", 1,
                                "s", 2000, "h", 24, "r", 1000);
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
    set_number(request, "DaysOfWork", (uint64_t)fmin(ceil(days_of_work), DAYS_OF_WORK_MAX));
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
    return line->exponent < PRIMENET_EXPONENT_END && line->type != WORK_CERT &&
           line->type != WORK_ECM;
}

json_t *primenet_reserve(unsigned worker, const struct workline *line)
{
    json_t *request = json_pack("{ss si}", "t", "ra", "c", worker);
    set_number(request, "n", line->exponent);
    set_number(request, "w", keyword_for_line(line)->code);
    if (line->type == WORK_TF) {
        set_number(request, "sf", line->bit_lo);
        set_number(request, "ef", line->bit_hi);
    } else if (line->type == WORK_LL) {
        set_number(request, "sf", (uint64_t)line->factored_bits);
        set_number(request, "p1", line->tests_saved <= 0);
    } else if (keyword_for_line(line)->traits & KEYWORD_BOUNDS_AS_FIELDS) {
        set_mersenne(request, "C");
        set_number(request, "B1", line->b1);
        set_unless_zero(request, "B2", line->b2);
    } else {
        set_mersenne(request, "C");
        set_number(request, "sf", (uint64_t)line->factored_bits);
        json_object_set_new(request, "saved", json_sprintf("%.2f", line->tests_saved));
    }
    return request;
}

json_t *primenet_check_in(unsigned worker, const char *id, const struct primenet_progress *now)
{
    json_t *request = json_pack("{ss ss si so}", "t", "ap", "k", id, "c", worker, "p",
                                json_sprintf("%.4f", fmin(100 * now->fraction, 99.9999)));
    set_number(request, "d", (uint64_t)ceil(now->seconds_to_next_report));
    set_number(request, "e", (uint64_t)fmin(ceil(now->seconds_to_finish), INT32_MAX));
    if (*now->stage)
        json_object_set_new(request, "stage", json_sprintf("%.10s", now->stage));
    set_unless_zero(request, "fftlen", now->fft_length);
    return request;
}

json_t *primenet_give_back(const char *id)
{
    return json_pack("{ss ss}", "t", "au", "k", id);
}

/* Repeats a value of the result line, if it is there, as a parameter. */
static void repeat(json_t *request, const char *name, const json_t *result, const char *key)
{
    json_t *value = json_object_get(result, key);
    if (value)
        json_object_set(request, name, value);
}

static bool has_text(const json_t *result, const char *key, const char *text)
{
    const char *value = json_string_value(json_object_get(result, key));
    return value && strcmp(value, text) == 0;
}

/* The parameter has room for one factor; the server reads all of them from the line. */
static void repeat_factor(json_t *request, const json_t *result)
{
    json_t *first = json_array_get(json_object_get(result, "factors"), 0);
    if (first)
        json_object_set(request, "f", first);
}

static void describe_tf(json_t *request, const json_t *result)
{
    repeat(request, "sf", result, "bitlo");
    if (json_is_true(json_object_get(result, "rangecomplete")))
        repeat(request, "ef", result, "bithi");
    repeat_factor(request, result);
}

static void describe_pm1(json_t *request, const json_t *result)
{
    set_mersenne(request, "c");
    repeat(request, "B1", result, json_object_get(result, "b1") ? "b1" : "B1");
    repeat(request, "B2", result, json_object_get(result, "b2") ? "b2" : "B2");
    repeat_factor(request, result);
}

static void describe_run(json_t *request, const json_t *result)
{
    set_text(request, "ec", "00000000");
    repeat(request, "ec", result, "error-code");
    repeat(request, "sc", result, "shift-count");
}

static void describe_cert(json_t *request, const json_t *result)
{
    set_mersenne(request, "c");
    describe_run(request, result);
    repeat(request, "s3", result, "sha3-hash");
}

static void describe_ll(json_t *request, const json_t *result)
{
    describe_run(request, result);
    if (has_text(result, "status", "P"))
        return;
    repeat(request, "rd", result, "res64");
}

static void describe_prp(json_t *request, const json_t *result)
{
    set_mersenne(request, "c");
    describe_run(request, result);
    set_number(request, "base", 3);
    set_number(request, "gbz", 1);
    set_unless_zero(request, "nkf", json_array_size(json_object_get(result, "known-factors")));
    repeat(request, "pp", json_object_get(result, "proof"), "power");
    repeat(request, "ph", json_object_get(result, "proof"), "md5");
    if (has_text(result, "status", "P"))
        return;
    repeat(request, "rd", result, "res64");
    repeat(request, "rt", result, "residue-type");
}

static void describe(json_t *request, const struct kind *kind, const json_t *result)
{
    switch (kind->type) {
    case WORK_TF:
        describe_tf(request, result);
        break;
    case WORK_PM1:
    case WORK_ECM:
        describe_pm1(request, result);
        break;
    case WORK_PRP:
        describe_prp(request, result);
        break;
    case WORK_LL:
        describe_ll(request, result);
        break;
    case WORK_CERT:
        describe_cert(request, result);
        break;
    }
    bool found = json_object_get(request, "f") ||
                 (kind->outcome == OUTCOME_VERDICT && has_text(result, "status", "P"));
    set_number(request, "r", found ? kind->code_found : kind->code_nothing);
}

json_t *primenet_report(const json_t *result, const char *id, bool closes)
{
    json_t *request = json_pack("{ss ss si}", "t", "ar", "k", *id ? id : "0", "d", closes);
    repeat(request, "n", result, "exponent");
    repeat(request, "fftlen", result, "fft-length");
    if (kind_of_result(result))
        describe(request, kind_of_result(result), result);

    char *text = json_dumps(result, JSON_COMPACT);
    set_text(request, "m", text);
    free(text);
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
    set_number(request, "min_exponent",
               wish->min_exponent > PRIMENET_EXPONENT_END ? wish->min_exponent
                                                          : PRIMENET_EXPONENT_END);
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
