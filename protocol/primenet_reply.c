#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/field.h"
#include "base/memory.h"
#include "base/text.h"
#include "protocol/primenet.h"
#include "protocol/proof.h"

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "ABCDEFabcdef"

static char printable(char c)
{
    if (c >= ' ' && c <= '~')
        return c;
    if (c == '\r' || c == '\n' || c == '\t')
        return ' ';
    return '?';
}

void primenet_quote(char detail[PRIMENET_DETAIL_MAX], const char *text)
{
    size_t length = 0;
    while (*text && length < PRIMENET_DETAIL_MAX - 1) {
        size_t digits = strspn(text, HEX_DIGITS);
        if (digits >= PRIMENET_HEX_DIGITS) {
            detail[length++] = '*';
            text += digits;
        } else {
            detail[length++] = printable(*text++);
        }
    }
    while (length && detail[length - 1] == ' ')
        length--;
    detail[length] = 0;
}

const char *primenet_field(const struct primenet_reply *reply, const char *name)
{
    return field_text(reply->fields, name);
}

long primenet_number(const struct primenet_reply *reply, const char *name)
{
    const char *text = primenet_field(reply, name);
    if (!text_is_made_of(text, DIGITS) || strlen(text) > 9)
        return -1;
    return strtol(text, NULL, 10);
}

bool primenet_is_hex_key(const char *text)
{
    return strlen(text) == PRIMENET_HEX_DIGITS && text_is_made_of(text, HEX_DIGITS);
}

bool primenet_hex_field(const struct primenet_reply *reply, const char *name,
                        char hex[PRIMENET_HEX_DIGITS + 1])
{
    const char *text = primenet_field(reply, name);
    if (!primenet_is_hex_key(text))
        return false;
    memcpy(hex, text, PRIMENET_HEX_DIGITS + 1);
    return true;
}

/* The detail can span lines, of which the first few are kept. */
static void extend_detail(json_t *fields, const char *line)
{
    const char *detail = field_text(fields, "pnErrorDetail");
    if (strlen(detail) < 4 * PRIMENET_DETAIL_MAX)
        json_object_set_new(fields, "pnErrorDetail",
                            json_sprintf("%s%s%s", detail, *detail ? " " : "", line));
}

/* Adds the name=value lines to `fields`, and returns whether the closing line came. The first
 * value of a name stands. */
static bool split_fields(char *text, json_t *fields)
{
    bool is_in_detail = false;
    for (char *line; (line = strsep(&text, "\n"));) {
        size_t length = strlen(line);
        if (length && line[length - 1] == '\r')
            line[--length] = 0;
        if (strcmp(line, "==END==") == 0)
            return true;
        for (size_t i = 0; i < length; i++)
            line[i] = printable(line[i]);

        char *value = strchr(line, '=');
        if (value) {
            *value++ = 0;
            is_in_detail = strcmp(line, "pnErrorDetail") == 0;
            if (!json_object_get(fields, line))
                json_object_set_new(fields, line, json_string(value));
        } else if (is_in_detail) {
            extend_detail(fields, line);
        }
    }
    return false;
}

int primenet_parse_reply(const char *body, size_t size, struct primenet_reply *reply,
                         struct error *err)
{
    *reply = (struct primenet_reply){.fields = json_object()};
    char *text = memory_new(size + 1, 1);
    memcpy(text, body, size);
    bool timed_out = strstr(text, "execution time") && strstr(text, "exceeded");
    bool ended = split_fields(text, reply->fields);
    free(text);

    reply->code = (int)primenet_number(reply, "pnErrorResult");
    primenet_quote(reply->detail, primenet_field(reply, "pnErrorDetail"));
    bool understood = reply->code >= 0 && json_object_get(reply->fields, "pnErrorDetail");
    if (understood && ended)
        return 0;
    if (timed_out) {
        reply->code = PRIMENET_BUSY;
        primenet_quote(reply->detail, "the server ran out of time");
        return 0;
    }
    json_decref(reply->fields);
    reply->fields = NULL;
    return error_set(err, ERROR_INPUT, "the reply is %s",
                     understood ? "cut short" : "not from a PrimeNet server");
}

double primenet_credit(const struct primenet_reply *reply)
{
    static const char words[] = "CPU credit is ";
    const char *found = strstr(primenet_field(reply, "pnErrorDetail"), words);
    if (reply->code != PRIMENET_OK || !found)
        return 0;
    double credit = strtod(found + strlen(words), NULL);
    return credit > 0 && credit < 1e9 ? credit : 0;
}

/* A field's number as a work line spells it, without a fraction of zero; NULL if it is none.
 * Bounds are reals to Prime95, which drops their fractions. */
static char *plain_number(const struct primenet_reply *reply, const char *name)
{
    static const struct {
        const char *name, *value;
    } defaults[] = {{"A", "1"},    {"b", "2"},  {"c", "-1"}, {"sf", "99"}, {"saved", "0"},
                    {"base", "3"}, {"rt", "0"}, {"p1", "1"}, {"B2", "0"}};
    const char *text = primenet_field(reply, name);
    for (size_t i = 0; i < COUNT_OF(defaults) && !*text; i++)
        if (strcmp(name, defaults[i].name) == 0)
            text = defaults[i].value;
    if (!text_is_made_of(text, DIGITS ".eE+-") || strlen(text) > 32)
        return NULL;
    bool is_bound = strcmp(name, "B1") == 0 || strcmp(name, "B2") == 0;
    const char *point = strchr(text, '.');
    size_t length = strlen(text);
    if (point && text_is_made_of(point + 1, is_bound ? DIGITS : "0"))
        length = point - text;
    return memory_printf("%.*s", (int)length, text);
}

int primenet_parse_assignment(const struct primenet_reply *reply, struct workline *line,
                              struct error *err)
{
    char id[PRIMENET_HEX_DIGITS + 1];
    if (!primenet_hex_field(reply, "k", id))
        return error_set(err, ERROR_INPUT, "the assignment has no valid id");

    bool double_check = json_object_get(reply->fields, "dc") && primenet_number(reply, "dc") != 0;
    const struct keyword *keyword = keyword_for_code(primenet_number(reply, "w"), double_check);
    if (!keyword)
        return error_set(err, ERROR_INPUT, "unknown work type \"%.8s\"",
                         primenet_field(reply, "w"));

    /* Each piece is checked to be a number, so that none can pose as another field. */
    char text[WORKLINE_MAX];
    int length = snprintf(text, sizeof text, "%s=%s", keyword->name, id);
    for (const char *const *name = keyword->assignment_fields; *name; name++) {
        char *number = plain_number(reply, *name);
        if (!number)
            return error_set(err, ERROR_INPUT, "the assignment's \"%s\" is not a number", *name);
        length += snprintf(text + length, sizeof text - length, ",%s", number);
        free(number);
    }

    const char *factors = primenet_field(reply, "kf");
    if (*factors && (!text_is_made_of(factors, DIGITS ",") || strlen(factors) >= KNOWN_FACTORS_MAX))
        return error_set(err, ERROR_INPUT, "the assignment's known factors are malformed");
    if (*factors)
        snprintf(text + length, sizeof text - length, ",\"%s\"", factors);

    if (workline_parse(text, line, err) < 0)
        return -1;
    if (line->exponent >= PRIMENET_EXPONENT_END)
        return error_set(err, ERROR_INPUT, "the exponent is beyond PrimeNet's range");
    /* A CERT interrupts all other work, so it must be short. */
    if (line->squarings > line->exponent)
        return error_set(err, ERROR_INPUT, "the CERT is longer than the test that it certifies");
    return 0;
}

static int find_lowest_range(json_t *need, uint64_t file_size, struct primenet_upload *upload,
                             struct error *err)
{
    const char *key;
    json_t *value;
    upload->first = file_size;
    json_object_foreach (need, key, value) {
        uint64_t first = strtoull(key, NULL, 10), last = (uint64_t)json_integer_value(value);
        bool are_numbers = text_is_made_of(key, DIGITS) && json_is_integer(value);
        if (!are_numbers || first > last || last >= file_size)
            return error_set(err, ERROR_INPUT, "the server asks for bytes outside the proof");
        if (first < upload->first) {
            upload->first = first;
            upload->last = last;
        }
    }
    if (upload->first == file_size)
        return error_set(err, ERROR_INPUT, "the reply does not say what to upload");
    return 0;
}

int primenet_parse_upload(const char *body, size_t size, uint64_t file_size,
                          struct primenet_upload *upload, struct error *err)
{
    *upload = (struct primenet_upload){UPLOAD_NEEDS_MORE};
    json_t *reply = json_loadb(body, size, 0, NULL);
    json_t *status = json_object_get(reply, "error_status");
    int rc = 0;
    if (status) {
        const char *reason = field_text(reply, "error_description");
        upload->state = UPLOAD_REFUSED;
        if (json_integer_value(status) < 1000)
            upload->status = (int)json_integer_value(status);
        primenet_quote(upload->detail, *reason ? reason : "no reason given");
    } else if (json_object_get(reply, "FileUploaded")) {
        upload->state = UPLOAD_COMPLETE;
    } else {
        const char *url = field_text(reply, "URLToUse");
        rc = find_lowest_range(json_object_get(reply, "need"), file_size, upload, err);
        if (snprintf(upload->url, sizeof upload->url, "%s", url) >= (int)sizeof upload->url)
            rc = error_set(err, ERROR_INPUT, "the upload's address is too long");
    }
    json_decref(reply);
    return rc;
}

size_t primenet_cert_reply_size(uint64_t exponent)
{
    return MD5_DIGITS + proof_residue_size(exponent);
}

int primenet_check_cert_start(const char *body, size_t size, uint64_t exponent, struct error *err)
{
    if (size != primenet_cert_reply_size(exponent))
        return error_set(err, ERROR_INPUT, "the reply has %zu bytes instead of %zu", size,
                         primenet_cert_reply_size(exponent));
    char md5[MD5_DIGITS + 1];
    md5_of_bytes(body + MD5_DIGITS, size - MD5_DIGITS, md5);
    if (strncasecmp(body, md5, MD5_DIGITS) != 0)
        return error_set(err, ERROR_INPUT, "the reply does not match its MD5");

    mpz_t start;
    mpz_init(start);
    bool is_residue = proof_decode(start, body + MD5_DIGITS, exponent);
    mpz_clear(start);
    if (!is_residue)
        return error_set(err, ERROR_INPUT, "the start value is zero or too large");
    return 0;
}

int tf1g_parse_line(const char *text, struct workline *line, struct error *err)
{
    int found = workline_parse(text, line, err);
    if (found > 0 && (line->type != WORK_TF || line->exponent < PRIMENET_EXPONENT_END))
        return error_set(err, ERROR_INPUT, "not trial factoring of an exponent above 10^9");
    line->may_reserve = false;
    return found;
}

bool tf1g_is_released(const char *body, size_t size)
{
    json_t *reply = json_loadb(body, size, 0, NULL);
    bool is_released = json_object_get(reply, "unreserved_count") != NULL;
    json_decref(reply);
    return is_released;
}

static json_t *reasons_by_line(json_t *rejected)
{
    json_t *reasons = json_object(), *lines, *line;
    const char *reason;
    size_t i;
    json_object_foreach (rejected, reason, lines) {
        char quoted[PRIMENET_DETAIL_MAX];
        primenet_quote(quoted, reason);
        json_array_foreach (lines, i, line)
            json_object_set_new(reasons, json_string_value(line), json_string(quoted));
    }
    return reasons;
}

json_t *tf1g_parse_verdicts(const char *body, size_t size, const json_t *lines, struct error *err)
{
    json_t *reply = json_loadb(body, size, 0, NULL), *value;
    json_t *results = json_object_get(reply, "results");
    if (!json_is_object(results)) {
        json_decref(reply);
        error_set(err, ERROR_INPUT, "the reply does not say what became of the results");
        return NULL;
    }
    double accepted = 0;
    const char *kind;
    json_object_foreach (json_object_get(results, "accepted"), kind, value)
        accepted += json_number_value(value);

    json_t *reasons = reasons_by_line(json_object_get(json_object_get(reply, "lines"), "rejected"));
    double unexplained = 0;
    size_t i;
    json_array_foreach (lines, i, value)
        unexplained += !json_object_get(reasons, json_string_value(value));

    /* Acceptance is only counted, so it holds for a line only if the count covers all others. */
    json_t *verdicts = json_array();
    json_array_foreach (lines, i, value) {
        json_t *reason = json_object_get(reasons, json_string_value(value));
        if (reason)
            json_array_append(verdicts, reason);
        else if (accepted >= unexplained)
            json_array_append_new(verdicts, json_null());
        else
            json_array_append_new(verdicts, json_string("not confirmed"));
    }
    json_decref(reasons);
    json_decref(reply);
    return verdicts;
}
