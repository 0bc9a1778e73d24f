/* P-1: its work lines, what covers it, and its result. */
#include "protocol/kind_pm1.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "protocol/overlap.h"
#include "protocol/result.h"
#include "protocol/workline_forms.h"

/* Programs choose a B1 of some hundredths of the exponent or less. A run with a B1 below the
 * exponent over this was a mere try, and does not stand for the P-1 that they would run. */
enum { EXPONENT_PER_USEFUL_B1 = 1000 };

/* clang-format off */
static const struct keyword keywords[] = {
    {"Pfactor", WORK_PM1, KEYWORD_TAKES_FACTORS | KEYWORD_TAKES_PREFIX,
     "[id,]1,2,exponent,-1,bits,tests_saved",
     4, {NUMBER_FIELDS, "sf", "saved"}},
    {"Pminus1", WORK_PM1, KEYWORD_TAKES_FACTORS | KEYWORD_BOUNDS_AS_FIELDS,
     "[id,]1,2,exponent,-1,B1,B2[,bits[,B2_start]]",
     3, {NUMBER_FIELDS, "B1", "B2"}},
    {NULL},
};
/* clang-format on */

static void read_pfactor(struct parser *parser, struct workline *line)
{
    size_t at = forms_read_number(parser, line);
    parser_expect_form(parser, parser->count <= at + 2);
    line->factored_bits = forms_bits_at(parser, at);
    if (at == KBNC_FIELDS)
        line->tests_saved = forms_tests_saved_at(parser, at + 1);
    else if (parser->count == 3) /* Prime95's old form */
        line->tests_saved = parser_whole_at(parser, 2, "double-check flag", 1) ? 1 : 1.3;
}

static void read_pminus1(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count >= 6 && parser->count <= 8);
    forms_read_number_and_bounds(parser, line);

    /* The start of stage 2 may stand alone, if it is too large for a bit level. */
    size_t start_at = 7;
    if (parser->count == 7 && strtod(parser->field[6], NULL) > FACTORED_BITS_MAX)
        start_at = 6;
    else
        line->factored_bits = forms_bits_at(parser, 6);
    uint64_t most = line->b2 ? line->b2 : INT64_MAX;
    line->b2_start = parser_whole_at(parser, start_at, "start of stage 2", most);
}

static void read_fields(struct parser *parser, struct workline *line)
{
    if (parser->keyword->traits & KEYWORD_BOUNDS_AS_FIELDS)
        read_pminus1(parser, line);
    else
        read_pfactor(parser, line);
}

static void write_fields(char *text, const struct keyword *keyword, const struct workline *line)
{
    if (!(keyword->traits & KEYWORD_BOUNDS_AS_FIELDS)) {
        forms_append_kbnc(text, line);
        forms_append(text, ",%.9g,%.9g", line->factored_bits, line->tests_saved);
        return;
    }
    forms_append_number_and_bounds(text, line);
    if (line->b2_start)
        forms_append(text, ",%.9g,%" PRIu64, line->factored_bits, line->b2_start);
    else if (forms_has_history(line))
        forms_append(text, ",%.9g", line->factored_bits);
}

static bool runs_pm1(const struct workline *line)
{
    return line->type == WORK_PM1 || line->tests_saved > 0;
}

/* Whether `other`, whose B1 is at least the line's, tries every prime of the line's stage 2. */
static bool stage2_covers(const struct workline *other, const struct workline *line)
{
    if (line->b2 && line->b2 <= other->b1)
        return true;
    if (other->b2_start > MAX(other->b1, line->b2_start))
        return false;
    if (!line->b2) /* any stage 2 will do */
        return other->b2 != other->b1;
    return other->b2 >= line->b2;
}

bool pm1_covers(const struct workline *other, const struct workline *line)
{
    if (!runs_pm1(other) || !runs_pm1(line) || !overlap_share_cofactor(other, line))
        return false;
    if (line->b1)
        return other->b1 >= line->b1 && stage2_covers(other, line);
    if (line->b2 && other->b2 < line->b2)
        return false;
    if (!other->b1 || overlap_share_assignment(other, line))
        return true;
    return other->b1 >= line->exponent / EXPONENT_PER_USEFUL_B1;
}

static enum coverage subtract(struct remainder *left, const struct workline *other)
{
    if (pm1_covers(other, &left->line))
        return COVERS_ALL;
    return COVERS_NOTHING;
}

enum coverage pm1_subtract_from_test(struct remainder *left, const struct workline *other)
{
    struct workline *line = &left->line;
    if (!pm1_covers(other, line))
        return COVERS_NOTHING;
    line->tests_saved = 0;
    line->b1 = line->b2 = 0;
    return COVERS_PART;
}

static bool names_bounds(const struct workline *line)
{
    return line->b1 != 0;
}

static json_t *number_unless_zero(uint64_t number)
{
    return number ? json_integer((json_int_t)number) : NULL;
}

static json_t *write_result(const struct result *result, const struct workline *line)
{
    (void)line;
    const struct stage2_facts *stage2 = &result->stage2;
    return json_pack("{sI so* so* so* so* so* so*}", "b1", (json_int_t)result->b1, "b2",
                     number_unless_zero(result->b2), "b2-start",
                     number_unless_zero(result->b2_start), "d", number_unless_zero(stage2->stride),
                     "poly1-size", number_unless_zero(stage2->half_degree), "poly2-size",
                     number_unless_zero(stage2->window), "stage2-fft-length",
                     number_unless_zero(stage2->fft_length));
}

const struct kind pm1_protocol = {
    .type = WORK_PM1,
    .name = "P-1",
    .short_name = "pm1",
    .worktypes = {"P-1", "PM1"},
    .outcome = OUTCOME_FACTORS,
    .has_error_code = true,
    .code_found = 2,
    .code_nothing = 5,
    .report_fields = {NUMBER_FIELDS, "B1", "B2", "f"},
    .write_result = write_result,
    .keywords = keywords,
    .read_fields = read_fields,
    .write_fields = write_fields,
    .has_bounds = true,
    .subtract = subtract,
    .fixes_what_is_tried = names_bounds,
};
