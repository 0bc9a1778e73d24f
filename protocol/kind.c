#include "protocol/kind.h"

#include <string.h>
#include <strings.h>

#include "base/field.h"
#include "base/memory.h"
#include "protocol/workline.h"

/* Each is in its kind_NAME.c. */
extern const struct kind tf_protocol, pm1_protocol, prp_protocol, ll_protocol, cert_protocol,
    ecm_protocol;

static const struct kind *const kinds[] = {
    [WORK_TF] = &tf_protocol, [WORK_PM1] = &pm1_protocol,   [WORK_PRP] = &prp_protocol,
    [WORK_LL] = &ll_protocol, [WORK_CERT] = &cert_protocol, [WORK_ECM] = &ecm_protocol,
};
_Static_assert(COUNT_OF(kinds) == WORK_TYPES, "a row for each kind");

const struct kind *kind_of(enum work_type type)
{
    return kinds[type];
}

const struct kind *kind_of_result(const json_t *result)
{
    const char *worktype = field_text(result, "worktype");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (size_t j = 0; j < COUNT_OF(kinds[i]->worktypes); j++)
            if (kinds[i]->worktypes[j] && strcmp(worktype, kinds[i]->worktypes[j]) == 0)
                return kinds[i];
    return NULL;
}

const struct keyword *keyword_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (const struct keyword *keyword = kinds[i]->keywords; keyword->name; keyword++)
            if (strcasecmp(name, keyword->name) == 0)
                return keyword;
    return NULL;
}

const struct keyword *keyword_for_code(long code, bool double_check)
{
    const struct keyword *found = NULL;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        for (const struct keyword *keyword = kinds[i]->keywords; keyword->name; keyword++) {
            bool is_better = double_check && (keyword->traits & KEYWORD_DOUBLE_CHECK);
            if (keyword->code == code && (!found || is_better))
                found = keyword;
        }
    }
    return found;
}

const struct keyword *keyword_for_line(const struct workline *line)
{
    /* These traits tell the keywords of one kind apart. */
    unsigned wanted = 0;
    if (line->double_check)
        wanted = KEYWORD_DOUBLE_CHECK;
    else if (line->b1 && line->tests_saved == 0)
        wanted = KEYWORD_BOUNDS_AS_FIELDS;

    const struct keyword *first = kinds[line->type]->keywords;
    for (const struct keyword *keyword = first; keyword->name; keyword++)
        if (keyword->traits & wanted)
            return keyword;
    return first;
}

const struct primenet_preference primenet_preferences[] = {
    {"first-test", WORK_PRP, 150, 150, 1.5},
    {"first-test-with-pm1", WORK_PRP, 154, 150, 1.5},
    {"world-record", WORK_PRP, 152, 150, 1.5},
    {"100m-digits", WORK_PRP, 153, 150, 12},
    {"double-check", WORK_PRP, 155, 151},
    {"prp-double-check", WORK_PRP, 151, 155, 0, true},
    {"ll-double-check", WORK_LL, 101, 155},
    {"cofactor", WORK_PRP, 160, 160},
    {"cofactor-double-check", WORK_PRP, 161, 160, 0, true},
    {"pm1", WORK_PM1, 4, 4},
    {"tf", WORK_TF, 12, 2},
    {"tf1g", WORK_TF, PREFERENCE_TF1G, PREFERENCE_TF1G},
    {"ecm", WORK_ECM, 5, 5},
    {"ecm-cofactor", WORK_ECM, 8, 8},
    {"none", WORK_PRP, PREFERENCE_NONE, PREFERENCE_NONE},
    {NULL},
};
