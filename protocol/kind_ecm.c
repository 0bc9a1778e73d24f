/* ECM: its work lines, which owld reads so that it can decline them by name. */
#include <inttypes.h>

#include "protocol/overlap.h"
#include "protocol/workline_forms.h"

#define TRAITS (KEYWORD_TAKES_FACTORS | KEYWORD_BOUNDS_AS_FIELDS)
#define FIELDS "[id,]1,2,exponent,-1,B1[,B2[,curves]]"

/* clang-format off */
static const struct keyword keywords[] = {
    {"ECM2", WORK_ECM, TRAITS, FIELDS,
     5, {NUMBER_FIELDS, "B1", "B2", "CR"}},
    {"ECM", WORK_ECM, TRAITS, FIELDS,
     5, {NUMBER_FIELDS, "B1", "B2", "CR"}},
    {NULL},
};
/* clang-format on */

static void read_fields(struct parser *parser, struct workline *line)
{
    parser_expect_form(parser, parser->count >= 5 && parser->count <= 8);
    forms_read_number_and_bounds(parser, line);
    line->curves = 100;
    if (parser->count > 6)
        line->curves = parser_whole_at(parser, 6, "number of curves", INT64_MAX);
    parser_whole_at(parser, 7, "sigma", UINT64_MAX);
}

static void write_fields(char *text, const struct keyword *keyword, const struct workline *line)
{
    (void)keyword;
    forms_append_number_and_bounds(text, line);
    forms_append(text, ",%" PRIu64, line->curves);
}

const struct kind ecm_protocol = {
    .type = WORK_ECM,
    .name = "ECM",
    .short_name = "ecm",
    .outcome = OUTCOME_FACTORS,
    .keywords = keywords,
    .read_fields = read_fields,
    .write_fields = write_fields,
    .has_bounds = true,
    .subtract = overlap_subtract_assignment,
};
