/* The Lucas-Lehmer test: its work lines, what covers it, and its result. */
#include <inttypes.h>

#include "protocol/kind_pm1.h"
#include "protocol/overlap.h"
#include "protocol/result.h"
#include "protocol/workline_forms.h"

#define FIELDS "[id,]exponent[,bits[,pm1_done]]"

/* clang-format off */
static const struct keyword keywords[] = {
    {"Test", WORK_LL, KEYWORD_TAKES_PREFIX, FIELDS,
     100, {"n", "sf", "p1"}},
    {"DoubleCheck", WORK_LL, KEYWORD_TAKES_PREFIX | KEYWORD_DOUBLE_CHECK, FIELDS,
     101, {"n", "sf", "p1"}},
    {"AdvancedTest", WORK_LL, KEYWORD_TAKES_PREFIX, FIELDS,
     100, {"n", "sf", "p1"}},
    {NULL},
};
/* clang-format on */

static void read_fields(struct parser *parser, struct workline *line)
{
    size_t at = forms_read_number(parser, line);
    parser_expect_form(parser, parser->count <= at + 2);
    line->factored_bits = forms_bits_at(parser, at);
    bool lacks_pm1 = parser->count == at + 2 && !parser_whole_at(parser, at + 1, "P-1 flag", 1);
    if (lacks_pm1 || line->b1 || line->b2)
        line->tests_saved = line->double_check ? 1 : 2;
}

static void write_fields(char *text, const struct keyword *keyword, const struct workline *line)
{
    (void)keyword;
    forms_append(text, "%" PRIu64, line->exponent);
    if (forms_has_history(line))
        forms_append(text, ",%.9g,%d", line->factored_bits, line->tests_saved == 0);
}

static enum coverage subtract(struct remainder *left, const struct workline *other)
{
    if (overlap_repeats_test(other, &left->line))
        return COVERS_ALL;
    return pm1_subtract_from_test(left, other);
}

static json_t *write_result(const struct result *result, const struct workline *line)
{
    (void)line;
    return json_pack("{so sI}", "res64", json_sprintf("%016" PRIX64, result->res64), "shift-count",
                     (json_int_t)result->shift);
}

const struct kind ll_protocol = {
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
    .write_result = write_result,
    .keywords = keywords,
    .read_fields = read_fields,
    .write_fields = write_fields,
    .subtract = subtract,
};
