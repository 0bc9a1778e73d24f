#include "protocol/kind.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "base/field.h"
#include "base/memory.h"
#include "protocol/result.h"

static json_t *number_unless_zero(uint64_t number)
{
    return number ? json_integer((json_int_t)number) : NULL;
}

static json_t *write_levels(const struct result *result, const struct workline *line)
{
    (void)line;
    return json_pack("{si si sb}", "bitlo", result->bit_lo, "bithi", result->bit_hi,
                     "rangecomplete", result->range_complete);
}

static json_t *write_bounds(const struct result *result, const struct workline *line)
{
    (void)line;
    return json_pack("{sI so* so*}", "b1", (json_int_t)result->b1, "b2",
                     number_unless_zero(result->b2), "b2-start",
                     number_unless_zero(result->b2_start));
}

static json_t *write_prp(const struct result *result, const struct workline *line)
{
    (void)line;
    json_t *proof = NULL;
    if (result->proof_power)
        proof = json_pack("{si si si ss}", "version", 2, "power", result->proof_power, "hashsize",
                          64, "md5", result->proof_md5);
    return json_pack("{so ss* si sI so*}", "res64", json_sprintf("%016" PRIX64, result->res64),
                     "res2048", *result->res2048 ? result->res2048 : NULL, "residue-type",
                     result->residue_type, "shift-count", (json_int_t)result->shift, "proof",
                     proof);
}

static json_t *write_ll(const struct result *result, const struct workline *line)
{
    (void)line;
    return json_pack("{so sI}", "res64", json_sprintf("%016" PRIX64, result->res64), "shift-count",
                     (json_int_t)result->shift);
}

static json_t *write_cert(const struct result *result, const struct workline *line)
{
    return json_pack("{ss sI sI}", "sha3-hash", result->sha3_hash, "squarings",
                     (json_int_t)line->squarings, "shift-count", (json_int_t)result->shift);
}

#define NUMBER "A", "b", "n", "c"

static const struct kind kinds[] = {
    {
        .type = WORK_TF,
        .name = "TF",
        .short_name = "tf",
        .worktypes = {"TF"},
        .outcome = OUTCOME_FACTORS,
        .has_checksum = true,
        .code_found = 1,
        .code_nothing = 4,
        .report_fields = {"sf", "ef", "f"},
        .write_result = write_levels,
    },
    {
        .type = WORK_PM1,
        .name = "P-1",
        .short_name = "pm1",
        .worktypes = {"P-1", "PM1"},
        .outcome = OUTCOME_FACTORS,
        .has_error_code = true,
        .code_found = 2,
        .code_nothing = 5,
        .report_fields = {NUMBER, "B1", "B2", "f"},
        .write_result = write_bounds,
    },
    {
        .type = WORK_PRP,
        .name = "PRP",
        .short_name = "prp",
        .worktypes = {"PRP-3"},
        .outcome = OUTCOME_VERDICT,
        .prime_word = "a probable prime",
        .has_error_code = true,
        .code_found = 151,
        .code_nothing = 150,
        .report_fields = {NUMBER, "ec", "base", "sc", "gbz", "nkf", "pp", "ph", "rd", "rt"},
        .write_result = write_prp,
    },
    {
        .type = WORK_LL,
        .name = "LL",
        .short_name = "ll",
        .worktypes = {"LL"},
        .outcome = OUTCOME_VERDICT,
        .prime_word = "prime",
        .has_error_code = true,
        .code_found = 101,
        .code_nothing = 100,
        .report_fields = {"sc", "ec", "rd"},
        .write_result = write_ll,
    },
    {
        .type = WORK_CERT,
        .name = "CERT",
        .short_name = "cert",
        .worktypes = {"Cert"},
        .outcome = OUTCOME_HASH,
        .has_error_code = true,
        .code_nothing = 200,
        .report_fields = {NUMBER, "s3", "ec", "sc"},
        .write_result = write_cert,
    },
    {.type = WORK_ECM, .name = "ECM", .short_name = "ecm", .outcome = OUTCOME_FACTORS},
};
_Static_assert(COUNT_OF(kinds) == WORK_TYPES, "a row for each type, in their order");

const struct kind *kind_of(enum work_type type)
{
    return &kinds[type];
}

const struct kind *kind_of_result(const json_t *result)
{
    const char *worktype = field_text(result, "worktype");
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (size_t j = 0; j < COUNT_OF(kinds[i].worktypes); j++)
            if (kinds[i].worktypes[j] && strcmp(worktype, kinds[i].worktypes[j]) == 0)
                return &kinds[i];
    return NULL;
}

#define PRP_TRAITS (KEYWORD_TAKES_FACTORS | KEYWORD_TAKES_PREFIX)
#define PRP_FIELDS "[id,]1,2,exponent,-1[,bits,tests_saved[,base,type]]"
#define LL_FIELDS "[id,]exponent[,bits[,pm1_done]]"
#define BOUNDS_TRAITS (KEYWORD_TAKES_FACTORS | KEYWORD_BOUNDS_AS_FIELDS)
#define ECM_FIELDS "[id,]1,2,exponent,-1,B1[,B2[,curves]]"

/* clang-format off */
const struct keyword keywords[] = {
    {"PRP", WORK_PRP, PRP_TRAITS, PRP_FIELDS,
     150, {NUMBER, "sf", "saved", "base", "rt"}},
    {"PRPDC", WORK_PRP, PRP_TRAITS | KEYWORD_DOUBLE_CHECK, PRP_FIELDS,
     150, {NUMBER, "sf", "saved", "base", "rt"}},
    {"Test", WORK_LL, KEYWORD_TAKES_PREFIX, LL_FIELDS,
     100, {"n", "sf", "p1"}},
    {"DoubleCheck", WORK_LL, KEYWORD_TAKES_PREFIX | KEYWORD_DOUBLE_CHECK, LL_FIELDS,
     101, {"n", "sf", "p1"}},
    {"AdvancedTest", WORK_LL, KEYWORD_TAKES_PREFIX, LL_FIELDS,
     100, {"n", "sf", "p1"}},
    {"Factor", WORK_TF, KEYWORD_TAKES_FACTORS, "[id,]exponent,from_bits,to_bits",
     2, {"n", "sf", "ef"}},
    {"Pfactor", WORK_PM1, PRP_TRAITS, "[id,]1,2,exponent,-1,bits,tests_saved",
     4, {NUMBER, "sf", "saved"}},
    {"Pminus1", WORK_PM1, BOUNDS_TRAITS, "[id,]1,2,exponent,-1,B1,B2[,bits[,B2_start]]",
     3, {NUMBER, "B1", "B2"}},
    {"Cert", WORK_CERT, 0, "id,1,2,exponent,-1,squarings",
     200, {NUMBER, "ns"}},
    {"ECM2", WORK_ECM, BOUNDS_TRAITS, ECM_FIELDS,
     5, {NUMBER, "B1", "B2", "CR"}},
    {"ECM", WORK_ECM, BOUNDS_TRAITS, ECM_FIELDS,
     5, {NUMBER, "B1", "B2", "CR"}},
    {NULL},
};
/* clang-format on */

const struct keyword *keyword_named(const char *name)
{
    for (const struct keyword *keyword = keywords; keyword->name; keyword++)
        if (strcasecmp(name, keyword->name) == 0)
            return keyword;
    return NULL;
}

const struct keyword *keyword_for_code(long code, bool double_check)
{
    const struct keyword *found = NULL;
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        bool is_better = double_check && (keyword->traits & KEYWORD_DOUBLE_CHECK);
        if (keyword->code == code && (!found || is_better))
            found = keyword;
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

    const struct keyword *found = NULL;
    for (const struct keyword *keyword = keywords; keyword->name; keyword++) {
        if (keyword->type != line->type)
            continue;
        if (keyword->traits & wanted)
            return keyword;
        if (!found)
            found = keyword;
    }
    return found;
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
    {"none", WORK_PRP, PREFERENCE_NONE, PREFERENCE_NONE},
    {NULL},
};
