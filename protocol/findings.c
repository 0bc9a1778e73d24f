#include "protocol/findings.h"

#include <string.h>

#include "base/field.h"
#include "protocol/kind.h"

static json_int_t number_at(const json_t *result, const char *key)
{
    return json_integer_value(json_object_get(result, key));
}

static bool agree_on(const json_t *a, const json_t *b, const char *key)
{
    const json_t *x = json_object_get(a, key), *y = json_object_get(b, key);
    return x == y || json_equal(x, y);
}

/* More curves include the earlier ones, even if they lower the average B2. A factor's count may
 * be the lower after a restart from a checkpoint, and to keep both would count curves twice. */
static bool curves_cover(const json_t *a, const json_t *b)
{
    if (json_object_get(a, "factors") && !json_object_get(b, "factors"))
        return true;
    return number_at(a, "curves") >= number_at(b, "curves");
}

/* Whether the search that `a` reports, by curves, bounds or bit levels, includes that of `b`. */
static bool search_covers(const json_t *a, const json_t *b)
{
    if (json_object_get(b, "curves"))
        return curves_cover(a, b);
    if (!json_is_true(json_object_get(b, "rangecomplete")))
        return number_at(a, "b1") >= number_at(b, "b1") && number_at(a, "b2") >= number_at(b, "b2");
    return agree_on(a, b, "rangecomplete") && number_at(a, "bitlo") <= number_at(b, "bitlo") &&
           number_at(a, "bithi") >= number_at(b, "bithi");
}

/* Whether `a` says all that `b` does. A proof, a shift or a count of errors makes no difference. */
static bool covers(const json_t *a, const json_t *b)
{
    if (!agree_on(a, b, "worktype") || !agree_on(a, b, "res64") || !agree_on(a, b, "sha3-hash"))
        return false;
    const json_t *factors = json_object_get(b, "factors");
    for (size_t i = 0; i < json_array_size(factors); i++)
        if (!field_lists(a, "factors", json_string_value(json_array_get(factors, i))))
            return false;
    return search_covers(a, b);
}

static bool any_covers(const json_t *results, const json_t *result)
{
    for (size_t i = 0; i < json_array_size(results); i++)
        if (covers(json_array_get(results, i), result))
            return true;
    return false;
}

bool findings_merge(struct findings *findings, json_t *result, bool is_final)
{
    if (any_covers(findings->final, result) ||
        (!is_final && any_covers(findings->provisional, result))) {
        json_decref(result);
        return false;
    }
    for (size_t i = json_array_size(findings->provisional); i-- > 0;)
        if (covers(result, json_array_get(findings->provisional, i)))
            json_array_remove(findings->provisional, i);
    json_array_append_new(is_final ? findings->final : findings->provisional, result);
    return true;
}

static size_t count_of(const struct findings *findings)
{
    return json_array_size(findings->final) + json_array_size(findings->provisional);
}

static const json_t *finding_at(const struct findings *findings, size_t i)
{
    size_t finals = json_array_size(findings->final);
    if (i < finals)
        return json_array_get(findings->final, i);
    return json_array_get(findings->provisional, i - finals);
}

bool findings_hold_factor(const struct findings *findings, const char *factor)
{
    for (size_t i = 0; i < count_of(findings); i++)
        if (field_lists(finding_at(findings, i), "factors", factor))
            return true;
    return false;
}

bool findings_hold_any_factor(const struct findings *findings)
{
    for (size_t i = 0; i < count_of(findings); i++)
        if (json_object_get(finding_at(findings, i), "factors"))
            return true;
    return false;
}

bool findings_hold_verdict(const struct findings *findings)
{
    for (size_t i = 0; i < count_of(findings); i++) {
        const struct kind *kind = kind_of_result(finding_at(findings, i));
        if (kind && kind->outcome == OUTCOME_VERDICT)
            return true;
    }
    return false;
}
