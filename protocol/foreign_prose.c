#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/field.h"
#include "protocol/foreign.h"

#define DIGITS "0123456789"

/* What follows the words, or NULL. */
static const char *after(const char *text, const char *words)
{
    const char *found = strstr(text, words);
    return found ? found + strlen(words) : NULL;
}

static json_int_t number_after(const char *text, const char *words)
{
    const char *rest = after(text, words);
    return rest ? strtoll(rest, NULL, 10) : 0;
}

/* The first "M127" or "M( 127 )" that is no part of a user's or a computer's name. */
static json_int_t find_exponent(const char *text)
{
    if (after(text, "UID: ") && after(text, ", "))
        text = after(text, ", ");
    for (const char *m = text; (m = strchr(m, 'M')); m++) {
        const char *digits = m + 1 + strspn(m + 1, "( ");
        if ((m == text || m[-1] == ' ') && isdigit((unsigned char)*digits))
            return strtoll(digits, NULL, 10);
    }
    return 0;
}

static json_t *read_outcome(const char *text)
{
    const char *factor = after(text, "has a factor: ");
    if (factor)
        return json_pack("{ss s[s%]}", "status", "F", "factors", factor, strspn(factor, DIGITS));
    if (strstr(text, "to 2^"))
        return json_pack("{ss sI sI sb}", "worktype", "TF", "bitlo", number_after(text, "from 2^"),
                         "bithi", number_after(text, "to 2^"), "rangecomplete",
                         !strstr(text, "partially"));
    if (strstr(text, "P-1") && number_after(text, "B1="))
        return json_pack("{ss sI sI}", "worktype", "P-1", "b1", number_after(text, "B1="), "b2",
                         number_after(text, "B2="));
    if (strstr(text, " ECM ") && number_after(text, "completed "))
        return json_pack("{ss sI sI}", "worktype", "ECM", "b1", number_after(text, "B1="), "curves",
                         number_after(text, "completed "));
    if (strstr(text, "not prime") || strstr(text, ")C,"))
        return json_pack("{ss}", "status", "C");
    if (strcasestr(text, " prime") || strstr(text, ")P,"))
        return json_pack("{ss}", "status", "P");
    return json_object();
}

json_t *foreign_read_prose(const char *text)
{
    json_int_t exponent = find_exponent(text);
    if (!exponent)
        return json_object();
    json_t *prose = read_outcome(text);
    json_object_set_new(prose, "exponent", json_integer(exponent));
    return prose;
}

static bool agree(const json_t *result, const json_t *prose, const char *key)
{
    return json_equal(json_object_get(result, key), json_object_get(prose, key));
}

bool foreign_result_repeats_prose(const json_t *result, const json_t *prose)
{
    const json_t *factor = json_array_get(json_object_get(prose, "factors"), 0);
    if (factor)
        return field_lists(result, "factors", json_string_value(factor));
    if (field_is(prose, "worktype", "TF"))
        return agree(result, prose, "bithi") &&
               (!field_integer(prose, "bitlo") || agree(result, prose, "bitlo"));
    if (field_is(prose, "worktype", "P-1"))
        return agree(result, prose, "b1");
    if (field_is(prose, "worktype", "ECM"))
        return agree(result, prose, "b1") && agree(result, prose, "curves");
    return agree(result, prose, "status");
}
