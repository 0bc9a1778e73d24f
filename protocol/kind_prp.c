/* The PRP test: its work lines, what covers it, and its result. */
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "protocol/kind_pm1.h"
#include "protocol/overlap.h"
#include "protocol/result.h"
#include "protocol/workline_forms.h"

#define TRAITS (KEYWORD_TAKES_FACTORS | KEYWORD_TAKES_PREFIX)
#define FIELDS "[id,]1,2,exponent,-1[,bits,tests_saved[,base,type]]"

/* clang-format off */
static const struct keyword keywords[] = {
    {"PRP", WORK_PRP, TRAITS, FIELDS,
     150, {NUMBER_FIELDS, "sf", "saved", "base", "rt"}},
    {"PRPDC", WORK_PRP, TRAITS | KEYWORD_DOUBLE_CHECK, FIELDS,
     150, {NUMBER_FIELDS, "sf", "saved", "base", "rt"}},
    {NULL},
};
/* clang-format on */

/* The residue type of a line that names none. */
static unsigned usual_type(const struct workline *line)
{
    return line->factor_list ? 5 : 1;
}

static void read_fields(struct parser *parser, struct workline *line)
{
    if (parser->count == 7)
        parser_refuse(parser,
                      "a base needs a residue type after it, and known factors go in quotes");
    size_t at = forms_read_number(parser, line);
    parser_expect_form(parser, parser->count <= at + 4);
    if (parser->count == 5 && strtod(parser->field[4], NULL) > FACTORED_BITS_MAX)
        parser_refuse_text(parser, "bit level", parser->field[4],
                           "is too large; known factors go in quotes");
    line->factored_bits = forms_bits_at(parser, at);
    line->tests_saved = forms_tests_saved_at(parser, at + 1);

    unsigned base = parser_whole_at(parser, at + 2, "base", UINT_MAX);
    if (base == 1 || base == 2)
        parser_refuse(parser, "base %u proves nothing: every Mersenne number passes", base);
    line->base = base ? base : 3;

    line->residue_type = parser_whole_at(parser, at + 3, "residue type", 5);
    if (line->residue_type == 0 || line->residue_type == 5)
        line->residue_type = usual_type(line);

    if ((line->b1 || line->b2) && line->tests_saved == 0)
        line->tests_saved = 1;
}

static void write_fields(char *text, const struct keyword *keyword, const struct workline *line)
{
    (void)keyword;
    bool is_usual = line->base == 3 && line->residue_type == usual_type(line);
    forms_append_kbnc(text, line);
    if (forms_has_history(line) || !is_usual)
        forms_append(text, ",%.9g,%.9g", line->factored_bits, line->tests_saved);
    if (!is_usual)
        forms_append(text, ",%u,%u", line->base, line->residue_type);
}

static bool covers_test(const struct workline *other, const struct workline *line)
{
    if (other->base != line->base || !overlap_repeats_test(other, line))
        return false;
    /* A first test can do with any residue, but another is there to match a given one. */
    bool needs_its_type = line->double_check || line->residue_type != usual_type(line);
    return !needs_its_type || other->residue_type == line->residue_type;
}

/* A line's P-1 is only there to spare its test, so what covers the test covers all. */
static enum coverage subtract(struct remainder *left, const struct workline *other)
{
    if (covers_test(other, &left->line))
        return COVERS_ALL;
    return pm1_subtract_from_test(left, other);
}

static json_t *write_result(const struct result *result, const struct workline *line)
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

const struct kind prp_protocol = {
    .type = WORK_PRP,
    .name = "PRP",
    .short_name = "prp",
    .worktypes = {"PRP-3"},
    .outcome = OUTCOME_VERDICT,
    .prime_word = "a probable prime",
    .has_error_code = true,
    .code_found = 151,
    .code_nothing = 150,
    .report_fields = {NUMBER_FIELDS, "ec", "base", "sc", "gbz", "nkf", "pp", "ph", "rd", "rt"},
    .write_result = write_result,
    .keywords = keywords,
    .read_fields = read_fields,
    .write_fields = write_fields,
    .subtract = subtract,
};
